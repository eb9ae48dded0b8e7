// Draws the traces, the waterfall with time running down, and the overview of the whole file. A
// picture is drawn where it belongs in the view, so the old one moves until a new one comes.
import { spansTimeOf } from "./browse_picture.js";
import {
  clamp,
  element,
  fitCanvas,
  paint,
  ticks,
  toPixels,
  withSeconds,
  withUnit,
} from "./common.js";

const MARGIN = { left: 100, top: 8, between: 26, beside: 12 };
export const OVERVIEW_WIDTH = 64;
export const MARKER_NAMES = ["A", "B"];
const COLORS = { back: "#14161c", rule: "#2a2e3a", label: "#98a0b3", bright: "#ffffff" };

const isIn = (box, { x, y }) =>
  x >= box.x && x < box.x + box.width && y >= box.y && y < box.y + box.height;

export class Plot {
  view = null;
  levels = { bottom: -120, top: 0 };
  markers = [];
  selection = null;

  #bar = document.createElement("canvas");
  #overviewLevels = new WeakMap();

  constructor(canvas, colors) {
    this.canvas = canvas;
    this.context = canvas.getContext("2d", { alpha: false });
    this.palette = toPixels(colors);
    paint(this.#bar, Uint8Array.from(this.palette.keys()), 1, this.palette);
    const colorOf = (id) => getComputedStyle(element(id)).color;
    this.colors = {
      max: colorOf("key-max"),
      mean: colorOf("key-mean"),
      burst: colorOf("key-bursts"),
      marker: colorOf("marker-0"),
    };
    this.layOut();
  }

  layOut() {
    const { width: all, height: tall } = fitCanvas(this.context);
    const width = Math.max(all - MARGIN.left - MARGIN.beside - OVERVIEW_WIDTH, 1);
    this.whole = { x: 0, y: 0, width: all, height: tall };
    this.traces = { x: MARGIN.left, y: MARGIN.top, width, height: Math.round(0.24 * tall) };
    const y = MARGIN.top + this.traces.height + MARGIN.between;
    this.waterfall = { x: MARGIN.left, y, width, height: Math.max(tall - y, 1) };
    this.overview = { ...this.waterfall, x: all - OVERVIEW_WIDTH, width: OVERVIEW_WIDTH };
  }

  /** "traces", "waterfall" or "overview", or else "time" or "frequency" for their axes. */
  partAt(point) {
    const part = ["traces", "waterfall", "overview"].find((name) => isIn(this[name], point));
    return part ?? (point.y < this.waterfall.y ? "frequency" : "time");
  }

  /** The sample and the frequency at a point, or at the nearest point of the waterfall. */
  placeAt({ x, y }) {
    const { view, waterfall } = this;
    const down = clamp((y - waterfall.y) / waterfall.height, 0, 1);
    const across = clamp((x - waterfall.x) / waterfall.width, 0, 1);
    return {
      sample: view.first + down * view.samples,
      frequency: view.low + across * (view.high - view.low),
    };
  }

  pointOf({ sample, frequency }) {
    return { x: this.#x(frequency), y: this.#y(sample) };
  }

  /** The smallest of these bursts whose box holds a point. */
  burstAt(bursts, point) {
    const area = (burst) => burst.samples * (burst.high - burst.low);
    const isHit = (burst) => isIn(this.#boxOf(burst, 2), point);
    const hits = isIn(this.waterfall, point) ? bursts.filter(isHit) : [];
    return hits.sort((one, other) => area(one) - area(other))[0];
  }

  /** `source` is an entry of the setup's, and `loaded` has the pictures. */
  draw(source, loaded, bursts, cursor) {
    const { context } = this;
    this.#fill(COLORS.back, this.whole);
    this.#drawAxes(source);
    this.#clipTo(this.traces, () => {
      for (const name of loaded.picture ? ["mean", "max"] : []) {
        this.#drawTrace(loaded.picture, name);
      }
    });
    this.#clipTo(this.waterfall, () => {
      this.#drawWaterfall(loaded);
      context.beginPath();
      bursts.forEach((burst) => this.#addOutline(burst, 2));
      this.#stroke(this.colors.burst);
      const hovered = cursor && this.burstAt(bursts, cursor);
      for (const extent of [hovered, this.selection].filter(Boolean)) {
        context.beginPath();
        this.#addOutline(extent, extent === hovered ? 2 : 0);
        context.fillStyle = "#ffffff14";
        context.fill();
        this.#stroke(COLORS.bright);
      }
    });
    const both = { ...this.traces, height: this.whole.height };
    this.#clipTo(both, () => {
      if (cursor && isIn(both, cursor)) {
        this.#drawCross(cursor, "#ffffff50");
      }
      this.markers.forEach((marker, index) => this.#drawMarker(marker, MARKER_NAMES[index]));
    });
    this.#drawOverview(source.extent, loaded.overview);
  }

  #x(frequency) {
    const { view, waterfall } = this;
    return waterfall.x + ((frequency - view.low) / (view.high - view.low)) * waterfall.width;
  }

  #y(sample) {
    const { view, waterfall } = this;
    return waterfall.y + ((sample - view.first) / view.samples) * waterfall.height;
  }

  #yOfLevel(level) {
    const { bottom, top } = this.levels;
    return this.traces.y + clamp((top - level) / (top - bottom), -0.1, 1.1) * this.traces.height;
  }

  /** In whole pixels, and cut off just outside the canvas. */
  #boxOf({ first, samples, low, high }, padding) {
    const x = Math.round(clamp(this.#x(low), -9, this.whole.width + 9)) - padding;
    const y = Math.round(clamp(this.#y(first), -9, this.whole.height + 9)) - padding;
    return {
      x,
      y,
      width: Math.round(clamp(this.#x(high), -9, this.whole.width + 9)) + padding - x,
      height: Math.round(clamp(this.#y(first + samples), -9, this.whole.height + 9)) + padding - y,
    };
  }

  #addOutline(extent, padding) {
    const { x, y, width, height } = this.#boxOf(extent, padding);
    if (y + height > this.waterfall.y && y < this.whole.height) {
      this.context.rect(x - 0.5, y - 0.5, width + 1, height + 1);
    }
  }

  #fill(color, { x, y, width, height }) {
    this.context.fillStyle = color;
    this.context.fillRect(Math.round(x), Math.round(y), width, height);
  }

  #stroke(color) {
    Object.assign(this.context, { strokeStyle: color, lineJoin: "bevel" });
    this.context.stroke();
  }

  #label(text, x, y, textAlign, fillStyle = COLORS.label) {
    Object.assign(this.context, { fillStyle, textAlign, textBaseline: "middle" });
    this.context.fillText(text, x, y);
  }

  #clipTo({ x, y, width, height }, draw) {
    const { context } = this;
    context.save();
    context.beginPath();
    context.rect(x, y, width, height);
    context.clip();
    draw();
    context.restore();
  }

  #drawAxes({ sample_rate: rate, level_unit: unit, extent }) {
    const { traces, waterfall, view } = this;
    for (const level of ticks(this.levels.bottom, this.levels.top, traces.height / 20).values) {
      this.#fill(COLORS.rule, { ...traces, y: this.#yOfLevel(level), height: 1 });
      this.#label(`${+level.toFixed(3)}`, traces.x - 18, this.#yOfLevel(level), "right");
    }
    this.context.drawImage(this.#bar, traces.x - 12, traces.y, 8, traces.height);
    this.#label(unit, 0, traces.y + traces.height / 2, "left");

    const frequencies = ticks(view.low, view.high, waterfall.width / 130);
    for (const frequency of frequencies.values) {
      const x = this.#x(frequency);
      const text = withUnit(frequency, "Hz", frequencies.step, Math.max(-view.low, view.high));
      this.#fill(COLORS.rule, { ...traces, x, width: 1 });
      this.#fill(COLORS.label, { x, y: waterfall.y - 4, width: 1, height: 4 });
      this.#label(text, x, waterfall.y - MARGIN.between / 2 - 1, "center");
    }
    const start = (extent.skipped_samples + view.first) / rate;
    const end = start + view.samples / rate;
    const times = ticks(start, end, waterfall.height / 40);
    for (const time of times.values) {
      const y = this.#y(time * rate - extent.skipped_samples);
      this.#fill(COLORS.label, { x: waterfall.x - 4, y, width: 4, height: 1 });
      const middle = clamp(y, waterfall.y + 5, this.whole.height - 6);
      this.#label(withSeconds(time, times.step, end), waterfall.x - 8, middle, "right");
    }
  }

  #drawTrace(picture, name) {
    const { context, view } = this;
    const columnOf = (frequency) => picture.cellAt({ sample: 0, frequency }).column;
    const last = Math.min(columnOf(view.high) + 1, picture.columns - 1);
    context.beginPath();
    let isJoined = false;
    for (let column = Math.max(columnOf(view.low) - 1, 0); column <= last; ++column) {
      const level = picture[name][column];
      const x = this.#x(picture.frequencyOf(column));
      context[isJoined ? "lineTo" : "moveTo"](x, this.#yOfLevel(level));
      isJoined = !Number.isNaN(level);
    }
    this.#stroke(this.colors[name]);
  }

  /** The overview has levels of its own, since its wide columns raise the noise. */
  #paintedOverview(overview) {
    if (!this.#overviewLevels.has(overview)) {
      this.#overviewLevels.set(overview, overview.suitableLevels() ?? this.levels);
    }
    return overview.painted(this.#overviewLevels.get(overview), this.palette);
  }

  #drawWaterfall({ overview, picture, finer }) {
    const { view } = this;
    const isFilled =
      picture && spansTimeOf(picture, view) && picture.low <= view.low && picture.high >= view.high;
    if (overview && !isFilled) {
      this.#drawPicture(overview, this.#paintedOverview(overview));
    }
    for (const each of [picture, finer].filter(Boolean)) {
      this.#drawPicture(each, each.painted(this.levels, this.palette));
    }
  }

  /** It draws only the cells in view, since a canvas cannot place a picture that is far larger. */
  #drawPicture(picture, canvas) {
    const { view } = this;
    const from = picture.cellAt({ sample: view.first, frequency: view.low });
    const to = picture.cellAt({ sample: view.first + view.samples, frequency: view.high });
    const [columns, rows] = [to.column - from.column + 1, to.row - from.row + 1];
    const edge = (value) => clamp(value, -1e5, 1e5);
    const x = (column) => edge(this.#x(picture.frequencyOf(column - 0.5)));
    const y = (row) => edge(this.#y(picture.first + (row / picture.rows) * picture.samples));
    const [left, top] = [x(from.column), y(from.row)];
    const [width, height] = [x(to.column + 1) - left, y(to.row + 1) - top];
    this.context.drawImage(canvas, from.column, from.row, columns, rows, left, top, width, height);
  }

  #drawCross({ x, y }, color) {
    this.#fill(color, { ...this.whole, x, width: 1 });
    if (y >= this.waterfall.y) {
      this.#fill(color, { ...this.whole, y, height: 1 });
    }
  }

  #drawMarker(marker, name) {
    const point = this.pointOf(marker);
    this.#drawCross(point, "#ffffff80");
    if (isIn(this.waterfall, point)) {
      const { x, y } = point;
      const side = {
        x: x > this.waterfall.x + this.waterfall.width - 24 ? -20 : 5,
        y: y < this.waterfall.y + 24 ? 5 : -20,
      };
      this.#fill(this.colors.marker, { x: x - 2, y: y - 2, width: 5, height: 5 });
      this.#fill(this.colors.marker, { x: x + side.x, y: y + side.y, width: 16, height: 16 });
      this.#label(name, x + side.x + 8, y + side.y + 9, "center", COLORS.back);
    }
  }

  #drawOverview(extent, picture) {
    const { context, overview, view } = this;
    const middle = overview.x + overview.width / 2;
    this.#label("whole file", middle, overview.y - MARGIN.between - 4, "center");
    if (picture) {
      // The picture may reach a little past the file.
      const [left, right] = [extent.low, extent.high].map(
        (frequency) => ((frequency - picture.low) / (picture.high - picture.low)) * picture.columns,
      );
      const part = [left, 0, right - left, (extent.samples / picture.samples) * picture.rows];
      const place = [overview.x, overview.y, overview.width, overview.height];
      context.drawImage(this.#paintedOverview(picture), ...part, ...place);
    }
    // The view's frame never gets too small to see.
    const fit = (start, length, whole, room) => {
      const size = clamp((length / whole) * room, 5, room - 1);
      const edge = clamp(((start + length / 2) / whole) * room - size / 2, 0, room - size - 1);
      return [Math.round(edge) + 0.5, Math.round(size)];
    };
    const band = extent.high - extent.low;
    const [x, width] = fit(view.low - extent.low, view.high - view.low, band, overview.width);
    const [y, height] = fit(view.first, view.samples, extent.samples, overview.height);
    this.#fill(COLORS.bright, { x: overview.x - 5, y: overview.y + y, width: 3, height });
    context.beginPath();
    context.rect(overview.x + x, overview.y + y, width, height);
    this.#stroke(COLORS.bright);
  }
}
