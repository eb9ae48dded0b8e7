// The live render page. One image is asked for at a time, and always that of the newest view.
import { ask, clamp, element, onDrag, onWheel, paint, show, toPixels } from "./common.js";

const DEGREES_PER_PIXEL = 0.4;
const SMOOTH_SECONDS = 0.06;
const NO_VALUE = 0x909090;

const setup = await ask("setup");
const canvas = element("image");
const palette = toPixels([...setup.palette, NO_VALUE]);
let view;
let last = null; // the reply that is on show
let isMoving = false;
let isBusy = false;
let isStale = false;
let movingCoarseness = 1;
let settling;

const short = (number) => Number(number.toPrecision(4));

/** The matrix of `--rotate`, whose rows are the view's right, up and line of sight. */
function turned(rows, degrees) {
  const axes = [...rows];
  degrees.forEach((angle, pivot) => {
    const [cosine, sine] = [Math.cos, Math.sin].map((part) => part((angle * Math.PI) / 180));
    const [first, second] = [axes[(pivot + 1) % 3], axes[(pivot + 2) % 3]];
    axes[(pivot + 1) % 3] = first.map((part, axis) => cosine * part - sine * second[axis]);
    axes[(pivot + 2) % 3] = first.map((part, axis) => sine * part + cosine * second[axis]);
  });
  return axes;
}

/** The angles that give such a matrix. */
function degreesOf([right, up, toward]) {
  const level = Math.hypot(right[0], up[0]);
  const second = Math.atan2(-toward[0], level);
  const angles =
    level > 1e-6
      ? [Math.atan2(toward[1], toward[2]), second, Math.atan2(up[0], right[0])]
      : [Math.atan2(-up[2], up[1]), second, 0];
  return angles.map((angle) => (angle * 180) / Math.PI);
}

function present(reply, { coarseness, low }) {
  last = reply;
  paint(canvas, reply.take(Uint8Array, reply.columns * reply.rows), reply.columns, palette);
  if (low === undefined) {
    view.range ??= reply.range;
  }
  ["low", "high"].forEach((id, end) => {
    if (document.activeElement !== element(id)) {
      element(id).value = short((view.range ?? reply.range)[end]);
    }
  });
  show("command", reply.command);
  show("frame", `${reply.columns} × ${reply.rows} in ${(1000 * reply.seconds).toFixed(1)} ms`);
  show("status", "");
  // A slow device draws fewer pixels while the view moves.
  if (reply.seconds > SMOOTH_SECONDS && coarseness >= movingCoarseness) {
    movingCoarseness = Math.min(2 * coarseness, 4);
  }
}

async function refresh() {
  isStale = true;
  if (isBusy) {
    return;
  }
  isBusy = true;
  canvas.ariaBusy = true;
  while (isStale) {
    isStale = false;
    const query = { width: view.width, coarseness: isMoving ? movingCoarseness : 1 };
    for (const axis of [0, 1, 2]) {
      query[`rotate${axis}`] = Math.round(100 * view.rotate[axis]) / 100;
      query[`center${axis}`] = view.center[axis];
    }
    if (view.range) {
      [query.low, query.high] = view.range;
    }
    try {
      present(await ask("image", query), query);
    } catch (error) {
      show("status", error.message);
    }
  }
  isBusy = false;
  canvas.ariaBusy = isMoving;
}

/** Draws a view that is changing, and draws it again in full once it rests. */
function move() {
  isMoving = true;
  clearTimeout(settling);
  settling = setTimeout(() => {
    isMoving = false;
    refresh();
  }, 250);
  refresh();
}

function pan(right, down) {
  const across = Math.min(canvas.clientWidth, (canvas.clientHeight * last.columns) / last.rows);
  const step = view.width / across;
  const digits = clamp(2 - Math.floor(Math.log10(step)), 0, 100);
  view.center = view.center.map((part, axis) => {
    return Number((part + step * (down * last.up[axis] - right * last.right[axis])).toFixed(digits));
  });
}

function orbit(right, down) {
  const identity = [0, 1, 2].map((row) => [0, 1, 2].map((column) => Number(row === column)));
  const turn = [down * DEGREES_PER_PIXEL, right * DEGREES_PER_PIXEL, 0];
  view.rotate = degreesOf(turned(turned(identity, view.rotate), turn));
}

function goHome() {
  const { rotate, center, width, range } = setup;
  view = { rotate, center, width, range };
  refresh();
}

onDrag(canvas, (right, down, event) => {
  (event.shiftKey && last ? pan : orbit)(right, down);
  move();
});
onWheel(canvas, (factor) => {
  view.width = clamp(Number((view.width * factor).toPrecision(6)), ...setup.widths);
  move();
});
element("home").onclick = goHome;
element("fit").onclick = () => {
  view.range = null;
  refresh();
};
element("low").onchange = element("high").onchange = () => {
  const [low, high] = ["low", "high"].map((id) => Number(element(id).value || NaN));
  if (low < high) {
    view.range = [low, high];
    refresh();
  } else {
    show("status", "the colours need two numbers, with the lower first");
  }
};

document.title = setup.name;
show("name", setup.name);
show("about", `${setup.particles} particles, on ${setup.device}`);
show("quantity", setup.quantity);
paint(element("bar"), Uint8Array.from(setup.palette.keys()), setup.palette.length, palette);
goHome();
