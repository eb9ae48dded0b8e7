// The live spectrum page. It asks for a frame only when it has drawn the last, so a slow browser
// gets fewer frames with more rows in each.
import { ask, clamp, element, onDrag, onWheel, show, sleep, withUnit } from "./common.js";
import { Plot, TRACES } from "./spectrum_plot.js";

const MOST_COLUMNS = 65536;
const LEAST_BINS = 8;

const setup = await ask("setup");
const canvas = element("plot");
const plot = new Plot(canvas, setup.palette);
const known = { source: 0, rows: 0, glow: 0 };
const drawTimes = [];
let isPaused = false;
let fitsLevels = true;
let cursor = null;
let drawing = null;

const source = () => setup.sources[known.source];
const hertz = (value) => withUnit(value, "Hz", (plot.frame.high - plot.frame.low) / plot.frame.bins / 2);

function showStatus(text, isBad = false) {
  show("status", text);
  element("status").classList.toggle("alarm", isBad);
}

function showReadings() {
  const { frame } = plot;
  const unit = source().level_unit;
  const peaks = frame.peaks.map((peak, index) => {
    const entry = document.createElement("span");
    entry.textContent = `${index + 1}: ${hertz(peak.frequency)}, ${peak.level.toFixed(1)} ${unit}`;
    return entry;
  });
  element("peaks").replaceChildren(...peaks);
  const [low, high] = [plot.zoom.low, plot.zoom.high].map((share) => plot.frequencyOf(share));
  show("span", `span ${withUnit(high - low, "Hz", (high - low) / 1000)}`);
  show("time", `${frame.time.toFixed(1)} s`);
  const skipped = frame.skipped_frames ? `, ${frame.skipped_frames} not finite` : "";
  show("held", `${frame.frames} frames held${skipped}`);
  element("held").classList.toggle("alarm", skipped !== "");
  show("dropped", `${frame.dropped} samples dropped`);
  element("dropped").classList.toggle("alarm", frame.dropped > 0);
  if (!cursor) {
    show("cursor", "");
    return;
  }
  const { column, frequency, waterfall } = plot.read(cursor);
  const levels =
    waterfall === undefined
      ? TRACES.map((name) => `${name} ${frame.traces[name][column].toFixed(1)}`).join(", ")
      : `waterfall ${waterfall.toFixed(1)}`;
  show("cursor", `${hertz(frequency)}: ${levels} ${unit}`);
}

/** Draws at the browser's next frame, however many times it is called before that. */
function redraw() {
  drawing ??= new Promise(requestAnimationFrame).then(() => {
    drawing = null;
    const names = [...TRACES, "glow"];
    const shown = Object.fromEntries(names.map((name) => [name, element(`show-${name}`).checked]));
    plot.draw(shown, source().level_unit, cursor);
    if (plot.frame) {
      showReadings();
    }
  });
  return drawing;
}

/** Until the user sets them, the levels start under the noise and grow to hold the peaks. */
function fitLevels(isFirst) {
  const { max, mean } = plot.frame.traces;
  const top = 10 * Math.ceil(max.reduce((one, other) => Math.max(one, other)) / 10 + 1);
  const noise = mean.slice().sort()[mean.length >> 1];
  if (isFirst || top > plot.levels.top) {
    plot.levels = { bottom: Math.max(10 * Math.floor(noise / 10 - 2), top - 160), top };
    element("bottom").value = plot.levels.bottom;
    element("top").value = plot.levels.top;
  }
}

function countFrame(isNew) {
  const now = performance.now();
  if (isNew) {
    drawTimes.push(now);
  }
  while (drawTimes[0] < now - 1000) {
    drawTimes.shift();
  }
  show("rate", `${drawTimes.length} frames/s`);
}

/** A pause takes one last frame in full detail, so that it can be zoomed. */
async function update(isLast) {
  const columns = clamp(Math.round(plot.width * devicePixelRatio), 1, MOST_COLUMNS);
  const view = isLast ? { low: 0, high: 1, columns: MOST_COLUMNS } : { ...plot.zoom, columns };
  const asked = known.source;
  const frame = await ask("frame", { ...known, ...view });
  if (asked !== known.source) {
    return;
  }
  showStatus(isLast ? "paused" : (frame.ending ?? (frame.traces ? "live" : "waiting for samples")));
  element("reset").disabled = frame.ending !== null;
  if (frame.traces) {
    const isFirst = !plot.frame?.frames;
    plot.add(frame);
    known.rows = frame.rows.total;
    known.glow = frame.glow?.number ?? known.glow;
    element("key-glow").hidden = known.glow === 0;
    if (fitsLevels && frame.frames > 0) {
      fitLevels(isFirst);
    }
    countFrame(frame.rows.count > 0);
  }
}

function setZoom(low, width) {
  const start = clamp(low, 0, 1 - width);
  plot.zoom = { low: start, high: Math.min(start + width, 1) };
  redraw();
}

function chooseSource(index) {
  Object.assign(known, { source: index, rows: 0, glow: 0 });
  plot.clear();
  document.title = source().name;
  show("name", source().name);
  element("source").selectedIndex = index;
  element("views").hidden = !source().extent;
  element("browse").hash = `source=${index}`;
  const rate = source().sample_rate;
  show("about", `${withUnit(rate, "S/s", rate / 1000)}, ${setup.frames}, on ${setup.device}`);
  setZoom(0, 1);
}

function setPaused(value) {
  isPaused = value;
  show("pause", isPaused ? "Resume" : "Pause");
}

element("source").append(...setup.sources.map(({ name }) => new Option(name)));
element("source").hidden = setup.sources.length === 1;
element("source").onchange = (event) => {
  chooseSource(event.target.selectedIndex);
  setPaused(false);
};
element("pause").onclick = () => setPaused(!isPaused);
element("whole").onclick = () => setZoom(0, 1);
canvas.ondblclick = () => setZoom(0, 1);
element("reset").onclick = () =>
  ask("reset", { source: known.source }, "POST").catch((error) => showStatus(error.message, true));
document.querySelector("nav").onchange = (event) => {
  const [bottom, top] = ["bottom", "top"].map((id) => element(id).valueAsNumber);
  if (event.target.type === "number" && top - bottom >= 0.1) {
    plot.levels = { bottom, top };
    fitsLevels = false;
  }
  redraw();
};
canvas.onpointermove = canvas.onpointerleave = (event) => {
  cursor = event.type === "pointermove" ? { x: event.offsetX, y: event.offsetY } : null;
  redraw();
};
onDrag(canvas, (right) => {
  const width = plot.zoom.high - plot.zoom.low;
  setZoom(plot.zoom.low - (right / plot.width) * width, width);
});
onWheel(canvas, (factor, event) => {
  const pivot = plot.shareAt(event.offsetX);
  const before = plot.zoom.high - plot.zoom.low;
  const width = clamp(before * factor, LEAST_BINS / (plot.frame?.bins ?? 1), 1);
  setZoom(pivot - ((pivot - plot.zoom.low) * width) / before, width);
});
new ResizeObserver(redraw).observe(canvas);

const linked = Number(new URLSearchParams(location.hash.slice(1)).get("source"));
chooseSource(setup.sources[linked] ? linked : 0);
for (let isFrozen = false; ; ) {
  try {
    if (isPaused && isFrozen) {
      await sleep(50);
      continue;
    }
    isFrozen = isPaused;
    await Promise.all([update(isFrozen), drawing]);
    redraw();
  } catch (error) {
    showStatus(error.message, true);
    await sleep(1000);
  }
}
