// Draws the traces over the waterfall. Places along the band are shares of it, from 0 to 1.
import { clamp, element, fitCanvas, paint, ticks, toPixels, withUnit } from "./common.js";

export const TRACES = ["now", "max", "mean", "min"];
const MARGIN = { left: 70, right: 12, top: 8, between: 26 };
const MOST_ROWS = 1024;

/** The highest of a row's levels between two shares, or the one that they lie in. */
function highest(levels, from, to) {
  const first = clamp(Math.floor(from * levels.length), 0, levels.length - 1);
  let level = levels[first];
  for (let column = first + 1; column < Math.floor(to * levels.length); ++column) {
    level = Math.max(level, levels[column]);
  }
  return level;
}

export class Plot {
  zoom = { low: 0, high: 1 };
  levels = { bottom: -120, top: 0 };
  frame = null;

  #rows = []; // the newest first
  #unpainted = 0;
  #paintedFor = "";
  #glow = null;
  #waterfall = document.createElement("canvas");
  #glowCanvas = document.createElement("canvas");

  constructor(canvas, colors) {
    this.canvas = canvas;
    this.context = canvas.getContext("2d", { alpha: false });
    this.palette = toPixels(colors);
    // The glow is a faint violet, so that the traces stand out from it.
    const glow = colors.flatMap((_, shade) => [150, 110, 255, shade && 24 + shade * 0.55]);
    this.glowPalette = new Uint32Array(Uint8Array.from(glow).buffer);
    this.colors = Object.fromEntries(
      TRACES.map((name) => [name, getComputedStyle(element(`key-${name}`)).color]),
    );
    this.#layOut();
  }

  clear() {
    this.frame = null;
    this.#glow = null;
    this.#rows = [];
    this.#paintedFor = "";
  }

  /** Takes a reply to "frame". */
  add(frame) {
    if (this.frame && this.frame.low !== frame.low) {
      this.clear();
    }
    this.frame = frame;
    for (const name of TRACES) {
      frame.traces[name] = frame.take(Float32Array, frame.traces.columns);
    }
    for (let row = 0; row < frame.rows.count; ++row) {
      this.#rows.unshift(frame.take(Float32Array, frame.rows.columns).slice());
    }
    this.#rows.splice(MOST_ROWS);
    this.#unpainted += frame.rows.count;
    if (frame.glow) {
      this.#glow = frame.glow;
      const { columns, levels } = frame.glow;
      paint(this.#glowCanvas, frame.take(Uint8Array, columns * levels), columns, this.glowPalette);
    }
  }

  shareAt(x) {
    const across = clamp((x - MARGIN.left) / this.width, 0, 1);
    return this.zoom.low + across * (this.zoom.high - this.zoom.low);
  }

  frequencyOf(share) {
    return this.frame.low + share * (this.frame.high - this.frame.low);
  }

  /** The column of the traces under a point, and the waterfall's level if the point is in it. */
  read({ x, y }) {
    const share = this.shareAt(x);
    const { low, high, columns } = this.frame.traces;
    const column = clamp(Math.floor(((share - low) / (high - low)) * columns), 0, columns - 1);
    const row = this.#rows[Math.floor(y - this.waterfallTop)];
    return {
      column,
      frequency: this.frequencyOf(low + ((column + 0.5) / columns) * (high - low)),
      waterfall: row && highest(row, share, this.shareAt(x + 1)),
    };
  }

  draw(shown, unit, cursor) {
    this.#layOut();
    const { context } = this;
    context.fillStyle = "#14161c";
    context.fillRect(0, 0, this.canvas.clientWidth, this.canvas.clientHeight);
    if (!this.frame) {
      return;
    }
    this.#drawAxes(unit);
    this.#drawWaterfall();
    context.save();
    context.beginPath();
    context.rect(MARGIN.left, MARGIN.top, this.width, this.height);
    context.clip();
    if (shown.glow && this.#glow) {
      const { low, step, levels } = this.#glow;
      const top = this.#y(low + step * levels);
      const width = this.#x(1) - this.#x(0);
      context.drawImage(this.#glowCanvas, this.#x(0), top, width, this.#y(low) - top);
    }
    TRACES.filter((name) => shown[name]).forEach((name) => this.#drawTrace(name));
    this.#drawPeaks();
    context.restore();
    if (cursor) {
      context.fillStyle = "#ffffff70";
      const x = clamp(cursor.x, MARGIN.left, MARGIN.left + this.width);
      context.fillRect(x, MARGIN.top, 1, this.canvas.clientHeight);
    }
  }

  #layOut() {
    const { canvas } = this;
    fitCanvas(this.context);
    this.width = Math.max(canvas.clientWidth - MARGIN.left - MARGIN.right, 1);
    this.height = Math.round(0.55 * canvas.clientHeight) - MARGIN.top;
    this.waterfallTop = MARGIN.top + this.height + MARGIN.between;
  }

  #x(share) {
    return MARGIN.left + ((share - this.zoom.low) / (this.zoom.high - this.zoom.low)) * this.width;
  }

  #xOfFrequency(frequency) {
    return this.#x((frequency - this.frame.low) / (this.frame.high - this.frame.low));
  }

  #y(level) {
    const { bottom, top } = this.levels;
    return MARGIN.top + ((top - level) / (top - bottom)) * this.height;
  }

  #drawAxes(unit) {
    const { context } = this;
    const rule = (...box) => {
      context.fillStyle = "#2a2e3a";
      context.fillRect(...box.map(Math.round));
    };
    const label = (text, x, y, textAlign) => {
      Object.assign(context, { fillStyle: "#98a0b3", textAlign, textBaseline: "middle" });
      context.fillText(text, x, y);
    };
    for (const level of ticks(this.levels.bottom, this.levels.top, this.height / 30).values) {
      rule(MARGIN.left, this.#y(level), this.width, 1);
      label(`${+level.toFixed(3)}`, MARGIN.left - 18, this.#y(level), "right");
    }
    // The levels' axis is also the key to the waterfall's colours.
    this.bar ??= document.createElement("canvas");
    if (this.bar.width !== 1) {
      paint(this.bar, Uint8Array.from(this.palette.keys()), 1, this.palette);
    }
    context.drawImage(this.bar, MARGIN.left - 12, MARGIN.top, 8, this.height);
    const [low, high] = [this.zoom.low, this.zoom.high].map((share) => this.frequencyOf(share));
    const { step, values } = ticks(low, high, this.width / 120);
    const baseline = this.waterfallTop - MARGIN.between / 2;
    for (const frequency of values) {
      const x = this.#xOfFrequency(frequency);
      const text = withUnit(frequency, "Hz", step, Math.max(-low, high));
      const half = context.measureText(text).width / 2;
      rule(x, MARGIN.top, 1, this.height);
      if (x - half > MARGIN.left - 8 && x + half < this.canvas.clientWidth) {
        label(text, x, baseline, "center");
      }
    }
    label(unit, 0, this.waterfallTop, "left");
  }

  /** New rows push the old ones down. All are painted again only if the view has changed. */
  #drawWaterfall() {
    const canvas = this.#waterfall;
    const context = canvas.getContext("2d");
    const width = this.width;
    const height = Math.max(this.canvas.clientHeight - this.waterfallTop, 1);
    const view = JSON.stringify([width, height, this.zoom, this.levels]);
    if (view !== this.#paintedFor) {
      Object.assign(canvas, { width, height });
      this.#paintedFor = view;
      this.#unpainted = this.#rows.length;
    }
    const count = Math.min(this.#unpainted, this.#rows.length, height);
    if (count > 0) {
      const image = new ImageData(width, count);
      const pixels = new Uint32Array(image.data.buffer);
      const edges = Array.from({ length: width + 1 }, (_, x) => this.shareAt(MARGIN.left + x));
      const { bottom, top } = this.levels;
      for (let row = 0; row < count; ++row) {
        for (let x = 0; x < width; ++x) {
          const share = (highest(this.#rows[row], edges[x], edges[x + 1]) - bottom) / (top - bottom);
          pixels[row * width + x] = this.palette[clamp(Math.floor(256 * share), 0, 255)];
        }
      }
      context.drawImage(canvas, 0, count);
      context.putImageData(image, 0, 0);
    }
    this.#unpainted = 0;
    this.context.drawImage(canvas, MARGIN.left, this.waterfallTop);
  }

  #drawTrace(name) {
    const { context } = this;
    const { low, high, columns, [name]: levels } = this.frame.traces;
    const reach = (2 * this.width) / columns / (this.zoom.high - this.zoom.low);
    context.beginPath();
    levels.forEach((level, column) => {
      const x = this.#x(low + ((column + 0.5) / columns) * (high - low));
      if (x > MARGIN.left - reach && x < MARGIN.left + this.width + reach) {
        context.lineTo(x, this.#y(level));
      }
    });
    Object.assign(context, { strokeStyle: this.colors[name], lineJoin: "bevel" });
    context.stroke();
  }

  #drawPeaks() {
    const { context } = this;
    Object.assign(context, { fillStyle: this.colors.max, textAlign: "center" });
    this.frame.peaks.forEach((peak, index) => {
      const x = this.#xOfFrequency(peak.frequency);
      const y = this.#y(peak.level);
      context.fill(new Path2D(`M${x} ${y - 3}l-4 -7h8z`));
      context.fillText(`${index + 1}`, x, Math.max(y - 18, MARGIN.top + 7));
    });
  }
}
