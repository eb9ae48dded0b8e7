#include "arrays.hpp"
#include "pickling.hpp"

namespace twiddle::python {

void bind_units(nb::module_& module) {
    using namespace nb::literals;
    using Number = std::optional<double>;
    nb::class_<UnitOptions>(module, "UnitOptions")
        .def(nb::init<std::string, std::string, std::string, Number, Number>(), "length_unit"_a,
             "mass_unit"_a, "velocity_unit"_a, "scale_factor"_a.none(), "hubble"_a.none());
    picklable(nb::class_<Dimensions>(module, "Dimensions"), [](auto& self) {
        return std::tie(self.length, self.mass, self.time, self.temperature);
    });
    picklable(
        nb::class_<Units>(module, "Units",
                          "The physical units of the numbers in `Particles`.\n\n"
                          "Make one with the keywords `length_unit`, `mass_unit`, `velocity_unit`, "
                          "`scale_factor` and `hubble` of `read_snapshot`, as in "
                          "`Units(length_unit='kpc')`. The attributes are in cgs units, with the "
                          "scale factor and h applied, and are None if they are not known."),
        [](auto& self) {
            return std::tie(self.length, self.mass, self.velocity, self.value,
                            self.value_dimensions, self.scale_factor, self.hubble, self.time,
                            self.problem, self.given_length);
        })
        .def(
            "__init__",
            [](Units* self, const std::string& length, const std::string& mass,
               const std::string& velocity, Number scale_factor, Number hubble) {
                new (self) Units{units_from({length, mass, velocity, scale_factor, hubble})};
            },
            nb::kw_only(), "length_unit"_a = "", "mass_unit"_a = "", "velocity_unit"_a = "",
            "scale_factor"_a = nb::none(), "hubble"_a = nb::none())
        .def_ro("length", &Units::length, "The unit of length, in proper centimetres.")
        .def_ro("mass", &Units::mass, "The unit of mass, in grams.")
        .def_ro("velocity", &Units::velocity, "The unit of velocity, in centimetres a second.")
        .def_ro("scale_factor", &Units::scale_factor, "The scale factor a of a cosmological run.")
        .def_ro("hubble", &Units::hubble, "h, the Hubble constant over 100 km/s/Mpc.")
        .def_ro("time", &Units::time,
                "The time of a run with no cosmology, in the file's own unit.")
        .def_prop_ro("time_seconds", &Units::seconds,
                     "The time in seconds, if both it and its unit are known.")
        .def_prop_ro("redshift", &Units::redshift, "The redshift of a cosmological run.")
        .def_prop_ro(
            "values_are_velocities",
            [](const Units& self) {
                return self.value_dimensions == Dimensions{.length = 1, .time = -1};
            },
            "Whether the particles' values are velocities.")
        .def("length_of", &Units::length_of, "text"_a,
             "Converts a length such as '30 kpc' to the file's unit.")
        .def("__repr__", [](const Units& self) {
            return nb::str(
                       "Units(length={}, mass={}, velocity={}, redshift={}, hubble={}, time={})")
                .format(self.length, self.mass, self.velocity, self.redshift(), self.hubble,
                        self.time);
        });
    nb::class_<Unit>(module, "Unit").def_ro("name", &Unit::name).def_ro("scale", &Unit::scale);
    nb::class_<DisplayUnits>(module, "DisplayUnits")
        .def(nb::init<Units, std::string_view, double>())
        .def_prop_ro("length", &DisplayUnits::length, nb::rv_policy::copy)
        .def("column_density", &DisplayUnits::column_density)
        .def("density", &DisplayUnits::density)
        .def("velocity", &DisplayUnits::velocity)
        .def("values", &DisplayUnits::values)
        .def("epoch", &DisplayUnits::epoch);
}

}  // namespace twiddle::python
