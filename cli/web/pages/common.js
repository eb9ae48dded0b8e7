// What both commands' pages use. All text from the server goes into a page through `show`, as text.

export const element = (id) => document.getElementById(id);
export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
export const sleep = (milliseconds) => new Promise((wake) => setTimeout(wake, milliseconds));

export function show(id, text) {
  if (element(id).textContent !== text) {
    element(id).textContent = text;
  }
}

let firstRun;

/** The server's JSON, with `take(Type, count)` for each of the arrays that follow it. */
export async function ask(path, parameters = {}, method = "GET") {
  let bytes;
  let response;
  try {
    response = await fetch(`${path}?${new URLSearchParams(parameters)}`, { method });
    bytes = await response.arrayBuffer();
  } catch {
    throw new Error("Twiddle does not answer");
  }
  firstRun ??= response.headers.get("Twiddle-Run");
  if (response.headers.get("Twiddle-Run") !== firstRun) {
    location.reload();
    throw new Error("Twiddle has started again");
  }
  const decode = (part) => new TextDecoder().decode(part);
  if (!response.ok) {
    throw new Error(decode(bytes) || response.statusText);
  }
  let offset = 4 + new DataView(bytes).getUint32(0, true);
  const reply = JSON.parse(decode(bytes.slice(4, offset)));
  reply.take = (Type, count) => {
    const array = new Type(bytes, offset, count);
    offset += array.byteLength;
    return array;
  };
  return reply;
}

/** From colours as 0xRRGGBB to opaque pixels of an ImageData. */
export function toPixels(colors) {
  const bytes = colors.flatMap((color) => [color >> 16, (color >> 8) & 255, color & 255, 255]);
  return new Uint32Array(Uint8Array.from(bytes).buffer);
}

/** Fills a canvas from shades whose rows run from the bottom up. */
export function paint(canvas, shades, columns, palette) {
  const rows = shades.length / columns;
  const image = new ImageData(columns, rows);
  const pixels = new Uint32Array(image.data.buffer);
  for (let row = 0; row < rows; ++row) {
    const top = (rows - 1 - row) * columns;
    for (let column = 0; column < columns; ++column) {
      pixels[top + column] = palette[shades[row * columns + column]];
    }
  }
  canvas.width = columns;
  canvas.height = rows;
  canvas.getContext("2d").putImageData(image, 0, 0);
}

/** Gives a canvas the pixels of its place on the screen, and returns its size in CSS pixels. */
export function fitCanvas(context) {
  const { canvas } = context;
  const size = { width: canvas.clientWidth, height: canvas.clientHeight };
  const [width, height] = Object.values(size).map((side) => Math.round(side * devicePixelRatio));
  if (canvas.width !== width || canvas.height !== height) {
    Object.assign(canvas, { width, height });
  }
  context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  context.imageSmoothingEnabled = false;
  context.font = "12px system-ui, sans-serif";
  return size;
}

/** Round numbers from `low` to `high`, at most `count` of them. */
export function ticks(low, high, count) {
  const rough = (high - low) / Math.max(count, 1);
  const decade = 10 ** Math.floor(Math.log10(rough));
  const step = decade * [1, 2, 5, 10].find((factor) => factor * decade >= rough);
  const first = Math.ceil(low / step);
  const length = clamp(Math.floor(high / step) - first + 1, 0, 100);
  return { step, values: Array.from({ length }, (_, index) => (first + index) * step) };
}

/** The value in units of `scale`, with enough digits to show a step of this size. */
function scaled(value, scale, step) {
  return (value / scale).toFixed(clamp(Math.ceil(-Math.log10(step / scale) - 1e-9), 0, 12));
}

/** Such as "12.5 ms" or "3600.25 s". */
export function withSeconds(value, step, largest = Math.abs(value)) {
  const power = clamp(-Math.floor(Math.log10(largest || 1) / 3), 0, 3);
  return `${scaled(value, 1000 ** -power, step)} ${["", "m", "µ", "n"][power]}s`;
}

/** Such as "433.920 MHz", with enough digits to show a step of this size. */
export function withUnit(value, unit, step, largest = Math.abs(value)) {
  const power = clamp(Math.floor(Math.log10(largest || 1) / 3), 0, 4);
  return `${scaled(value, 1000 ** power, step)} ${["", "k", "M", "G", "T"][power]}${unit}`;
}

/** Calls `move(right, down, event)` for each step of a drag, in CSS pixels, and then `end()`. */
export function onDrag(target, move, end = () => {}) {
  let last = null;
  target.addEventListener("pointerdown", (event) => {
    last = event;
    target.setPointerCapture(event.pointerId);
  });
  target.addEventListener("pointermove", (event) => {
    if (last?.pointerId === event.pointerId) {
      move(event.clientX - last.clientX, event.clientY - last.clientY, event);
      last = event;
    }
  });
  target.addEventListener("lostpointercapture", () => {
    last = null;
    end();
  });
}

/** Calls `zoom(factor, event)` for the wheel, where a factor under 1 shows less. */
export function onWheel(target, zoom) {
  const listener = (event) => {
    event.preventDefault();
    // With Shift, browsers turn the wheel sideways.
    const delta = event.deltaY || (event.shiftKey ? event.deltaX : 0);
    const pixels = delta * (event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 40);
    zoom(Math.exp(clamp(pixels / 400, -1, 1)), event);
  };
  target.addEventListener("wheel", listener, { passive: false });
}
