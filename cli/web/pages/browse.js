// The page that browses a file: its view, its markers and its selection, and what moves them.
import { Loader } from "./browse_loader.js";
import { MARKER_NAMES, OVERVIEW_WIDTH, Plot } from "./browse_plot.js";
import { Readings, pictureAt } from "./browse_readings.js";
import { ask, clamp, element, onDrag, onWheel, show, withSeconds, withUnit } from "./common.js";

const LEAST_SAMPLES = 64;
const LEAST_BINS = 16;
const MOST_PIXELS = 4096;
const REACH = 4; // in pixels: of a click, for a marker or a peak, and before it is a drag

const setup = await ask("setup");
const canvas = element("plot");
const plot = new Plot(canvas, setup.palette);
const loader = new Loader(redraw);
let sourceIndex = 0;
let readings = null;
let cursor = null;
let gesture = null;
let isDrawPending = false;
let lastPicture = null;
let oldestMarker = 0;
let savedView = null;

const source = () => setup.sources[sourceIndex];
const bursts = () => (element("show-bursts").checked && loader.detection?.bursts) || [];
const pointOf = (event) => ({ x: event.offsetX, y: event.offsetY });
const middleOf = ({ first, samples, low, high }) => ({
  sample: first + samples / 2,
  frequency: (low + high) / 2,
});

function wholeFile() {
  const { samples, low, high } = source().extent;
  return { first: 0, samples, low, high };
}

/** An extent in whole samples, as the server takes it. */
function toQuery({ first, samples, low, high }) {
  const count = clamp(Math.round(samples), 1, source().extent.samples);
  const start = clamp(Math.round(first), 0, source().extent.samples - count);
  return { source: sourceIndex, first: start, samples: count, low, high };
}

/** Draws at the browser's next frame, however many times it is called before that. */
function redraw() {
  if (isDrawPending) {
    return;
  }
  isDrawPending = true;
  requestAnimationFrame(() => {
    isDrawPending = false;
    if (loader.picture && loader.picture !== lastPicture) {
      takePicture();
    }
    lastPicture = loader.picture;
    plot.draw(source(), loader, bursts(), cursor);
    readings.show(cursor, bursts());
    element("more").hidden = !loader.canReadMore(source().extent.max_points);
    canvas.setAttribute("aria-busy", loader.isBusy);
    if (!loader.isBusy && savedView !== plot.view) {
      savedView = plot.view;
      history.replaceState(null, "", `#${new URLSearchParams(toQuery(plot.view))}`);
    }
  });
}

/** The levels follow the data, but not by small steps, which would make the colours flicker. */
function takePicture() {
  const { bottom, top } = plot.levels;
  const suitable = element("fits").checked && !loader.finer && loader.picture.suitableLevels();
  const isFar = (levels) =>
    levels.top > top || levels.top < top - 10 || Math.abs(levels.bottom - bottom) > 5;
  if (suitable && (!lastPicture || isFar(suitable))) {
    setLevels(suitable);
  }
  for (const marker of plot.markers) {
    const picture = pictureAt(loader, marker);
    marker.level = picture ? picture.read(picture.cellAt(marker)).level : marker.level;
  }
}

function setLevels(levels) {
  plot.levels = levels;
  element("bottom").value = levels.bottom;
  element("top").value = levels.top;
}

function load() {
  const density = Math.min(devicePixelRatio, 2);
  const pixels = (length) => clamp(Math.round(length * density), 1, MOST_PIXELS);
  const { first, samples } = plot.view;
  loader.want({
    ...toQuery({ ...plot.view, first: Math.floor(first), samples: Math.ceil(samples) + 1 }),
    rows: pixels(plot.waterfall.height),
    columns: pixels(plot.waterfall.width),
    mean: element("trace").selectedIndex,
    ...(element("fft").value && { fft: element("fft").value }),
  });
  canvas.setAttribute("aria-busy", loader.isBusy);
  redraw();
}

/** The nearest size that a view may have. */
function allowedSize(samples, width) {
  const { extent, sample_rate: rate } = source();
  return {
    samples: clamp(samples, LEAST_SAMPLES, extent.samples),
    width: clamp(width, (LEAST_BINS * rate) / extent.max_fft_size, extent.high - extent.low),
  };
}

/** Shows an extent, or the nearest that lies within the file. */
function setView(wanted) {
  const { extent } = source();
  const { samples, width } = allowedSize(wanted.samples, wanted.high - wanted.low);
  const low = clamp(wanted.low, extent.low, extent.high - width);
  const first = clamp(wanted.first, 0, extent.samples - samples);
  plot.view = { first, samples, low, high: low + width };
  load();
}

/** By shares of the view. */
function pan(later, higher) {
  const { first, samples, low, high } = plot.view;
  const step = higher * (high - low);
  setView({ first: first + later * samples, samples, low: low + step, high: high + step });
}

/** A factor under 1 shows less. The pivot stays where it is. */
function zoom(inTime, inFrequency, pivot = middleOf(plot.view), from = plot.view) {
  const before = from.high - from.low;
  const { samples, width } = allowedSize(from.samples * inTime, before * inFrequency);
  const low = pivot.frequency - ((pivot.frequency - from.low) * width) / before;
  const first = pivot.sample - ((pivot.sample - from.first) * samples) / from.samples;
  setView({ first, samples, low, high: low + width });
}

function zoomToSelection() {
  if (plot.selection) {
    zoom(1.5, 1.5, middleOf(plot.selection), plot.selection);
  }
}

function seek(sample) {
  setView({ ...plot.view, first: sample - plot.view.samples / 2 });
}

/** A view of the whole file has nowhere to go, so it zooms in as well. */
function goToTime() {
  const { extent, sample_rate: rate } = source();
  if (element("seek").value) {
    zoom(plot.view.samples === extent.samples ? 0.01 : 1, 1);
    seek(element("seek").valueAsNumber * rate - extent.skipped_samples);
  }
}

/** Puts a marker on the highest level in an extent. Without an index it replaces the oldest. */
function mark(extent, index) {
  const picture = pictureAt(loader, middleOf(extent));
  if (!picture) {
    return;
  }
  if (index === undefined) {
    index = oldestMarker;
    oldestMarker = (oldestMarker + 1) % MARKER_NAMES.length;
  }
  plot.markers[index] = { ...picture.peakIn(extent), grain: readings.grain };
  redraw();
}

/** A marker goes to the nearest peak in frequency, and from the traces also to that peak's time. */
function markAt(point, index) {
  const { sample, frequency } = plot.placeAt(point);
  const reach = REACH * readings.grain.hertz;
  const time = plot.partAt(point) === "traces" ? plot.view : { first: sample, samples: 0 };
  mark({ ...time, low: frequency - reach, high: frequency + reach }, index);
}

async function select(extent) {
  plot.selection = extent;
  show("extract", "");
  element("zoom").hidden = !extent;
  element("copy").hidden = true;
  redraw();
  if (!extent) {
    return;
  }
  const reply = await ask("extract", toQuery(extent)).catch((error) => error);
  if (extent === plot.selection) {
    show("extract", reply.command ?? reply.message);
    element("extract").classList.toggle("alarm", !reply.command);
    // A browser has no clipboard for a page from another machine.
    element("copy").hidden = !reply.command || !navigator.clipboard;
  }
}

function clearMarks() {
  plot.markers = [];
  oldestMarker = 0;
  select(null);
}

/** Drags out a selection. On the traces it takes all the time in view. */
function selectFrom(start) {
  const from = plot.placeAt(start);
  let extent;
  const move = (point) => {
    const to = plot.placeAt(point);
    const [first, end] = [from.sample, to.sample].sort((one, other) => one - other);
    const [low, high] = [from.frequency, to.frequency].sort((one, other) => one - other);
    const time = plot.partAt(start) === "traces" ? plot.view : { first, samples: end - first };
    plot.selection = extent = { ...time, low, high };
  };
  return { move, end: () => select(extent.samples > 0 && extent.high > extent.low ? extent : null) };
}

/** What a press will do: `move(point, right, down)` and `end()` if it drags, or else `click()`. */
function gestureOf(event) {
  const start = pointOf(event);
  const part = plot.partAt(start);
  const { overview, waterfall } = plot;
  if (part === "overview") {
    const move = ({ y }) => seek(((y - overview.y) / overview.height) * source().extent.samples);
    move(start);
    return { move };
  }
  const isOnData = part === "waterfall" || part === "traces";
  if (event.shiftKey && isOnData) {
    return selectFrom(start);
  }
  const held = plot.markers.findIndex((marker) => {
    const { x, y } = plot.pointOf(marker);
    return Math.hypot(x - start.x, y - start.y) <= 2 * REACH;
  });
  if (held >= 0) {
    return { move: (point) => markAt(point, held) };
  }
  const burst = plot.burstAt(bursts(), start);
  return {
    move: (_, right, down) =>
      pan(
        start.y < waterfall.y ? 0 : -down / waterfall.height,
        part === "time" ? 0 : -right / waterfall.width,
      ),
    click: () => (burst ? select(burst) : isOnData && markAt(start)),
  };
}

function chooseSource(index, view) {
  sourceIndex = index;
  const { name, sample_rate: rate, extent } = source();
  readings = new Readings(source(), plot, loader);
  document.title = name;
  show("name", name);
  const length = withSeconds(extent.samples / rate, extent.samples / rate / 1000);
  show("about", `${length} at ${withUnit(rate, "S/s", rate / 1000)}, ${setup.window} window`);
  element("source").value = index;
  element("play").hash = `source=${index}`;
  clearMarks();
  const rows = clamp(plot.overview.height, 1, MOST_PIXELS);
  loader.open({ ...toQuery(wholeFile()), rows, columns: OVERVIEW_WIDTH, mean: 0 });
  setView(view ?? { ...wholeFile(), ...setup.span });
}

/** The address keeps the view, for a reload or a bookmark. */
function followAddress() {
  const saved = new URLSearchParams(location.hash.slice(1));
  const names = ["first", "samples", "low", "high"];
  const view = Object.fromEntries(names.map((name) => [name, parseFloat(saved.get(name))]));
  const index = Number(saved.get("source"));
  chooseSource(
    setup.sources[index]?.extent ? index : setup.sources.findIndex(({ extent }) => extent),
    Object.values(view).every(Number.isFinite) ? view : null,
  );
}

const KEYS = {
  ArrowUp: () => pan(-0.1, 0),
  ArrowDown: () => pan(0.1, 0),
  ArrowLeft: () => pan(0, -0.1),
  ArrowRight: () => pan(0, 0.1),
  PageUp: () => pan(-0.9, 0),
  PageDown: () => pan(0.9, 0),
  Home: () => seek(0),
  End: () => seek(source().extent.samples),
  "+": () => zoom(0.5, 1),
  "=": () => zoom(0.5, 1),
  "-": () => zoom(2, 1),
  "]": () => zoom(1, 0.5),
  "[": () => zoom(1, 2),
  0: () => setView(wholeFile()),
  z: zoomToSelection,
  m: () => cursor && markAt(cursor),
  p: () => mark(plot.view),
  b: () => element("show-bursts").click(),
  Escape: clearMarks,
};

function connectControls() {
  const files = setup.sources.filter(({ extent }) => extent);
  const toOption = (file) => new Option(file.name, setup.sources.indexOf(file));
  element("source").append(...files.map(toOption));
  element("source").hidden = element("source").length === 1;
  element("source").onchange = (event) => chooseSource(Number(event.target.value));
  for (let size = 16; size <= files[0].extent.max_fft_size; size *= 2) {
    element("fft").append(new Option(size));
  }
  element("trace").selectedIndex = Number(setup.use_mean);
  element("fft").onchange = element("trace").onchange = load;
  element("whole").onclick = KEYS[0];
  element("zoom").onclick = zoomToSelection;
  element("copy").onclick = () => navigator.clipboard.writeText(element("extract").textContent);
  element("more").onclick = () => {
    loader.readMore();
    load();
  };
  element("seek").onchange = goToTime;
  element("seek").onkeydown = ({ key }) => key === "Enter" && goToTime();
  element("bottom").onchange = element("top").onchange = () => {
    const [bottom, top] = ["bottom", "top"].map((id) => element(id).valueAsNumber);
    if (top - bottom >= 0.1) {
      element("fits").checked = false;
      setLevels({ bottom, top });
      redraw();
    }
  };
  element("fits").onchange = () => {
    lastPicture = null;
    redraw();
  };
  element("show-bursts").onchange = ({ target }) => {
    loader.wantBursts(target.checked);
    load();
  };
  loader.wantBursts(element("show-bursts").checked);
  document.onkeydown = (event) => {
    const action = KEYS[event.key.length === 1 ? event.key.toLowerCase() : event.key];
    // Some keyboards need Alt, or Ctrl and Alt, for the brackets.
    const isShortcut =
      event.metaKey || (event.key.length > 1 ? event.altKey : event.ctrlKey && !event.altKey);
    if (action && !isShortcut && !event.target.matches("select, [type=number]")) {
      event.preventDefault();
      action();
    }
  };
}

function connectMouse() {
  canvas.onpointermove = canvas.onpointerleave = (event) => {
    cursor = event.type === "pointermove" ? pointOf(event) : null;
    redraw();
  };
  canvas.onpointerdown = (event) => {
    gesture = event.button === 0 ? { ...gestureOf(event), right: 0, down: 0, isDrag: false } : null;
  };
  const move = (right, down, event) => {
    if (!gesture) {
      return;
    }
    gesture.right += right;
    gesture.down += down;
    gesture.isDrag ||= Math.hypot(gesture.right, gesture.down) > REACH;
    if (gesture.isDrag) {
      gesture.move(pointOf(event), gesture.right, gesture.down);
      gesture.right = gesture.down = 0;
    }
  };
  onDrag(canvas, move, () => {
    (gesture?.isDrag ? gesture.end : gesture?.click)?.();
    gesture = null;
  });
  onWheel(canvas, (factor, event) => {
    const point = pointOf(event);
    const isAcross = event.shiftKey || point.y < plot.waterfall.y;
    const pivot = plot.partAt(point) === "overview" ? undefined : plot.placeAt(point);
    zoom(isAcross ? 1 : factor, isAcross || event.ctrlKey ? factor : 1, pivot);
  });
}

if (setup.sources.some(({ extent }) => extent)) {
  connectControls();
  connectMouse();
  followAddress();
  window.onhashchange = followAddress;
  new ResizeObserver(() => {
    plot.layOut();
    load();
  }).observe(canvas);
} else {
  location.replace("./");
}
