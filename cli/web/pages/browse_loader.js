// Asks the server for what is in view: a quick look while the view moves, then passes that read
// more of the samples once it rests, and then the bursts.
import { ask, sleep } from "./common.js";
import { Picture, spansTimeOf } from "./browse_picture.js";

// The work of each pass, as the samples in all its frames.
const PASSES = [2 ** 22, 2 ** 25, 2 ** 28];
const OVERVIEW_PASSES = [2 ** 21, 2 ** 26];
const MORE = 8;
const REST_MILLISECONDS = 100;

/** The server cancels a request when another comes with the same number. */
const newViewer = () => Math.floor(Math.random() * 2 ** 52);

export class Loader {
  /** The newest picture. */
  picture = null;
  /** While the view only pans, the last finer picture, which is drawn over the newest. */
  finer = null;
  overview = null;
  /** The last reply to "bursts". It is kept while it spans the view, so the boxes stay steady. */
  detection = null;
  isBusy = true;
  error = null;

  #viewer = newViewer();
  #overviewViewer = newViewer();
  #source = 0;
  #query = null;
  #wantsBursts = false;
  #job = 0;
  #isLooking = false;

  /** Calls `changed()` whenever one of the fields above has changed. */
  constructor(changed) {
    this.changed = changed;
  }

  /** Forgets the last source, and loads the overview of the one that this query names. */
  async open(query) {
    Object.assign(this, { picture: null, finer: null, overview: null, detection: null });
    this.#source = query.source;
    this.#query = null;
    for (const points of OVERVIEW_PASSES) {
      // The view's own request meets any fault too, and reports it.
      const pass = { ...query, points, viewer: this.#overviewViewer };
      const reply = await ask("viewport", pass).catch(() => null);
      if (!reply || reply.cancelled || query.source !== this.#source) {
        return;
      }
      this.overview = new Picture(reply);
      this.changed();
      if (reply.complete) {
        return;
      }
    }
  }

  /** A quick look is never cancelled, so that pictures keep coming during a long drag. */
  want(query) {
    if (JSON.stringify(query) !== JSON.stringify(this.#query)) {
      this.#query = query;
      if (!this.#isLooking) {
        this.#start(PASSES);
      }
    }
  }

  wantBursts(isWanted) {
    this.#wantsBursts = isWanted;
    if (isWanted && this.#query && !this.isBusy) {
      this.#start([]);
    }
  }

  readMore() {
    this.#start([this.picture.points * MORE]);
  }

  canReadMore(mostPoints) {
    return !this.isBusy && this.picture?.share < 1 && this.picture.points * MORE <= mostPoints;
  }

  async #start(passes) {
    const job = ++this.#job;
    const query = this.#query;
    const isCurrent = () => job === this.#job;
    this.isBusy = true;
    try {
      for (const points of passes) {
        await this.#load(query, points, isCurrent);
        if (isCurrent() && query !== this.#query) {
          this.#start(PASSES);
        }
        if (!isCurrent() || this.picture.complete) {
          break;
        }
      }
      if (isCurrent() && this.#wantsBursts) {
        await this.#detect(query, isCurrent);
      }
    } catch (error) {
      if (isCurrent()) {
        this.error = error.message;
        this.changed();
        await sleep(1000);
      }
      if (isCurrent()) {
        this.#start(PASSES);
      }
    }
    if (isCurrent()) {
      this.isBusy = false;
      this.changed();
    }
  }

  /** Requests can overtake each other, so the newest may be cancelled. It is then sent again. */
  async #ask(path, query, isCurrent) {
    while (isCurrent()) {
      const reply = await ask(path, { ...query, viewer: this.#viewer });
      if (!reply.cancelled) {
        return isCurrent() && query.source === this.#source ? reply : null;
      }
      await sleep(REST_MILLISECONDS);
    }
    return null;
  }

  async #load(query, points, isCurrent) {
    const isLook = points === PASSES[0];
    this.#isLooking = isLook;
    try {
      const reply = await this.#ask("viewport", { ...query, points }, isCurrent);
      if (reply) {
        this.#take(Object.assign(new Picture(reply), { points, query }));
      }
      if (isLook) {
        await sleep(REST_MILLISECONDS);
      }
    } finally {
      if (isCurrent()) {
        this.#isLooking = false;
      }
    }
  }

  #take(picture) {
    const zoomOf = ({ query, fft_size: size }) =>
      [query.mean, query.samples, (query.high - query.low).toPrecision(4), size].join();
    const last = this.finer ?? this.picture;
    const isFiner =
      last?.points > picture.points && !picture.complete && zoomOf(last) === zoomOf(picture);
    Object.assign(this, { picture, finer: isFiner ? last : null, error: null });
    this.changed();
  }

  async #detect(query, isCurrent) {
    if (this.detection?.left_out === 0 && spansTimeOf(this.detection, query)) {
      return;
    }
    const points = Math.max(this.picture.points, PASSES.at(-1));
    const isAllRead = this.picture.share === 1;
    const reply = isAllRead ? await this.#ask("bursts", { ...query, points }, isCurrent) : null;
    if (isCurrent()) {
      this.detection = reply?.bursts ? reply : null;
    }
  }
}
