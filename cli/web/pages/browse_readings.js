// The text under the plot of the page that browses a file.
import { holds } from "./browse_picture.js";
import { MARKER_NAMES } from "./browse_plot.js";
import { element, show, withSeconds, withUnit } from "./common.js";

const signed = (text) => (text.startsWith("-") ? text : `+${text}`);
const rounded = (value, unit) => withUnit(value, unit, Math.abs(value) / 1000 || 1);

/** The picture that is on top at a place, if any is. */
export function pictureAt({ finer, picture }, place) {
  return [finer, picture].find((each) => each && holds(each, place));
}

/** Writes times and frequencies with the digits that a given grain justifies. */
export class Readings {
  constructor(source, plot, loader) {
    Object.assign(this, { source, plot, loader });
  }

  /** The samples and the hertz in one pixel of the view. */
  get grain() {
    const { view, waterfall } = this.plot;
    return {
      samples: view.samples / waterfall.height,
      hertz: (view.high - view.low) / waterfall.width,
    };
  }

  show(cursor, bursts) {
    show("cursor", cursor ? this.#describeCursor(cursor, bursts) : "");
    this.#showView();
    this.#showMarkers();
    const { selection } = this.plot;
    const hint = "Shift-drag, or click a burst, to get the command that cuts it out.";
    show("selection", selection ? `Selected: ${this.#describeExtent(selection)}` : hint);
    element("selection").classList.toggle("quiet", !selection);
  }

  #duration(samples, step = Math.abs(samples) / 1000 || 1) {
    return withSeconds(samples / this.source.sample_rate, step / this.source.sample_rate);
  }

  #time(sample, step) {
    return this.#duration(this.source.extent.skipped_samples + sample, step);
  }

  #level(level) {
    return Number.isNaN(level) ? "no samples" : `${level.toFixed(1)} ${this.source.level_unit}`;
  }

  #describePlace({ sample, frequency, level, grain }) {
    const hertz = withUnit(frequency, "Hz", grain.hertz);
    return `${this.#time(sample, grain.samples)}, ${hertz}, ${this.#level(level)}`;
  }

  #describeExtent({ first, samples, low, high }) {
    const time = `${this.#duration(samples)} from ${this.#time(first, samples / 100)}`;
    const center = withUnit((low + high) / 2, "Hz", (high - low) / 100);
    return `${time}, ${rounded(high - low, "Hz")} at ${center}`;
  }

  #describeCursor(cursor, bursts) {
    const { plot, loader, grain } = this;
    const part = plot.partAt(cursor);
    const place = plot.placeAt(cursor);
    const burst = plot.burstAt(bursts, cursor);
    const picture = pictureAt(loader, place);
    if (burst) {
      const power = `${burst.power.toFixed(1)} ${this.source.level_unit.split("/")[0]}`;
      return `Burst: ${this.#describeExtent(burst)}, ${power}, SNR ${burst.snr.toFixed(1)} dB`;
    }
    if (part === "overview") {
      const step = this.source.extent.samples / plot.overview.height;
      return `Go to ${this.#time((cursor.y - plot.overview.y) * step, step)}`;
    }
    if (part === "waterfall" && picture) {
      return this.#describePlace({ ...picture.read(picture.cellAt(place)), grain });
    }
    if (part === "traces" && loader.picture) {
      const { column } = loader.picture.cellAt(place);
      const [max, mean] = ["max", "mean"].map((name) => this.#level(loader.picture[name][column]));
      const hertz = withUnit(loader.picture.frequencyOf(column), "Hz", grain.hertz);
      return `${hertz}: max ${max}, mean ${mean}`;
    }
    return "";
  }

  #showView() {
    const { view } = this.plot;
    const { picture, detection, error, isBusy } = this.loader;
    show("span", `${this.#duration(view.samples)} by ${rounded(view.high - view.low, "Hz")}`);
    const bandwidth = picture && rounded(picture.resolution_bandwidth, "Hz");
    show("frames", picture ? `FFT ${picture.fft_size}, RBW ${bandwidth}` : "");
    let status = "reading";
    if (picture) {
      const percent = +Math.min(100 * picture.share, 99).toPrecision(2);
      status =
        picture.share === 1 ? "all samples read" : `${percent}% read${isBusy ? " so far" : ""}`;
      status += picture.skipped_frames ? `, ${picture.skipped_frames} frames not finite` : "";
    }
    show("status", error ?? status);
    element("status").classList.toggle("alarm", error !== null);
    element("status").classList.toggle("caution", error === null && picture?.share < 1);

    const isInView = ({ first, samples, low, high }) =>
      first < view.first + view.samples &&
      first + samples > view.first &&
      low < view.high &&
      high > view.low;
    const which = detection?.left_out ? "the strongest " : "";
    const count = detection && `(${which}${detection.bursts.filter(isInView).length})`;
    show("bursts", element("show-bursts").checked ? (count ?? (isBusy ? "" : "(zoom in)")) : "");
  }

  #showMarkers() {
    const { markers } = this.plot;
    element("marker-hint").hidden = markers.length > 0;
    MARKER_NAMES.forEach((name, index) => {
      const marker = markers[index];
      show(`marker-${index}`, marker ? `${name}: ${this.#describePlace(marker)}` : "");
    });
    if (markers.length < 2) {
      show("difference", "");
      return;
    }
    const [a, b] = markers;
    const step = (name) => Math.max(a.grain[name], b.grain[name]);
    const apart = b.sample - a.sample;
    const repetition = rounded(this.source.sample_rate / Math.abs(apart), "Hz");
    const time = signed(this.#duration(apart, step("samples")));
    const level = b.level - a.level;
    const parts = [
      apart === 0 ? time : `${time} (1/Δt ${repetition})`,
      signed(withUnit(b.frequency - a.frequency, "Hz", step("hertz"))),
      ...(Number.isNaN(level) ? [] : [`${signed(level.toFixed(1))} dB`]),
    ];
    show("difference", `B - A: ${parts.join(", ")}`);
  }
}
