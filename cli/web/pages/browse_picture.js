// One reply to "viewport": a waterfall and its traces. Its extent, like that of a view, a burst or
// a selection, is `samples` from `first`, and the frequencies from `low` to `high`.
import { clamp } from "./common.js";

const STEPS_PER_DECIBEL = 64;
const NO_LEVEL = -32768;
const NO_LEVEL_PIXEL = 0xff3a2e2a;
const SILENCE = -299; // samples that are all zero read -300 dB

export const holds = (extent, { sample, frequency }) =>
  sample >= extent.first &&
  sample < extent.first + extent.samples &&
  frequency >= extent.low &&
  frequency < extent.high;

export const spansTimeOf = (extent, other) =>
  extent.first <= other.first && extent.first + extent.samples >= other.first + other.samples;

export class Picture {
  #cells;
  #canvas = document.createElement("canvas");
  #paintedFor = "";

  constructor(reply) {
    Object.assign(this, reply);
    this.max = reply.take(Float32Array, reply.columns);
    this.mean = reply.take(Float32Array, reply.columns);
    this.#cells = reply.take(Int16Array, reply.rows * reply.columns);
  }

  /** The row and the column that hold a place, or the nearest ones. */
  cellAt({ sample, frequency }) {
    const index = (share, count) => clamp(Math.floor(share * count), 0, count - 1);
    return {
      row: index((sample - this.first) / this.samples, this.rows),
      column: index((frequency - this.low) / (this.high - this.low), this.columns),
    };
  }

  frequencyOf(column) {
    return this.low + ((column + 0.5) / this.columns) * (this.high - this.low);
  }

  /** The middle of a cell, and its level, which may be NaN. */
  read({ row, column }) {
    const steps = this.#cells[row * this.columns + column];
    return {
      sample: this.first + ((row + 0.5) / this.rows) * this.samples,
      frequency: this.frequencyOf(column),
      level: steps === NO_LEVEL ? NaN : steps / STEPS_PER_DECIBEL,
    };
  }

  /** Reads the cell with the highest level in an extent. */
  peakIn({ first, samples, low, high }) {
    const from = this.cellAt({ sample: first, frequency: low });
    const to = this.cellAt({ sample: first + samples, frequency: high });
    const stepsAt = (row, column) => this.#cells[row * this.columns + column];
    let best = from;
    for (let row = from.row; row <= to.row; ++row) {
      for (let column = from.column; column <= to.column; ++column) {
        if (stepsAt(row, column) > stepsAt(best.row, best.column)) {
          best = { row, column };
        }
      }
    }
    return this.read(best);
  }

  /** Levels from just under the noise to just over the peak, or null if all is silent. */
  suitableLevels() {
    const stride = 2 * Math.floor(this.#cells.length / 8000) + 1;
    const some = Float32Array.from(
      { length: Math.floor(this.#cells.length / stride) },
      (_, index) => this.#cells[index * stride] / STEPS_PER_DECIBEL,
    );
    const [cells, mean, max] = [some, this.mean, this.max].map((levels) =>
      levels.filter((level) => level > SILENCE).sort(),
    );
    if (max.length === 0) {
      return null;
    }
    const top = 5 * Math.ceil((max.at(-1) + 2) / 5);
    const noise = Math.min(cells[cells.length >> 2] ?? top, mean[mean.length >> 3] ?? top);
    return { bottom: clamp(5 * Math.floor(noise / 5) - 5, top - 140, top - 30), top };
  }

  /** A canvas with a pixel for each cell. It is painted again only if the levels have changed. */
  painted({ bottom, top }, palette) {
    if (this.#paintedFor !== `${bottom} ${top}`) {
      this.#paintedFor = `${bottom} ${top}`;
      const image = new ImageData(this.columns, this.rows);
      const pixels = new Uint32Array(image.data.buffer);
      const cells = this.#cells;
      const [zero, scale] = [bottom * STEPS_PER_DECIBEL, 256 / STEPS_PER_DECIBEL / (top - bottom)];
      for (let index = 0; index < cells.length; ++index) {
        const shade = clamp((cells[index] - zero) * scale, 0, 255) | 0;
        pixels[index] = cells[index] === NO_LEVEL ? NO_LEVEL_PIXEL : palette[shade];
      }
      Object.assign(this.#canvas, { width: this.columns, height: this.rows });
      this.#canvas.getContext("2d", { alpha: false }).putImageData(image, 0, 0);
    }
    return this.#canvas;
  }
}
