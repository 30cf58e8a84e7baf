// The whole world, which the demo knows because it holds every node. No peer sees this.

/**
 * @typedef {{number: number, id: string, name: string, tier: string, visitor: boolean, pose: [number, number, number, number]}} TruePeer
 * @typedef {{number: number, seconds: number, kind: string, text: string}} Entry
 * @typedef {object} Picture
 * @property {number} seconds
 * @property {number} halfWidth
 * @property {number} cellSize
 * @property {number} interest
 * @property {boolean} crowded
 * @property {boolean} lagged
 * @property {TruePeer[]} peers
 * @property {{name: string, centre: [number, number], server: number, subscriptions: number}[]} cells
 * @property {{centre: [number, number], radius: number, manager: number, members: number}[]} regions
 * @property {Record<string, [number, number][]>} links
 * @property {Entry[]} events
 * @property {(number | null)[]} awareness
 * @property {(number | null)[]} surplus
 * @property {(number | null)[]} error
 * @property {(number | null)[]} upstream
 * @property {number} chartsEnd
 */

// In milliseconds.
const askEvery = 100, askHiddenEvery = 1000, timeout = 3000, longestGuess = 500;

// The page's clock at the demo's zero. A picture is never newer than its arrival, so the earliest estimate is the best.
let epoch = Infinity;
let lastSeconds = 0;

/** @param {number} milliseconds */
const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** Asks until the demo answers. @returns {Promise<Picture>} */
export async function ask() {
  for (; ; await pause(askHiddenEvery)) {
    /** @type {Picture | undefined} */
    const picture = await fetch("truth", { signal: AbortSignal.timeout(timeout) }).then((answer) => answer.json()).catch(() => undefined);
    if (!picture) continue;
    const estimate = performance.now() - 1000 * picture.seconds;
    // A restarted demo has a new zero, and so has one whose machine has slept.
    epoch = picture.seconds < lastSeconds || estimate > epoch + timeout ? estimate : Math.min(epoch, estimate);
    lastSeconds = picture.seconds;
    return picture;
  }
}

/** Calls back with each new picture, for as long as the page lives. @param {(picture: Picture) => void} take */
export async function watch(take) {
  for (;;) {
    await pause(document.hidden ? askHiddenEvery : askEvery);
    take(await ask());
  }
}

/** Where a peer truly is now. @param {Picture} picture @param {TruePeer} peer */
export function placeOf(picture, { pose: [x, y, vx, vy] }) {
  const age = Math.min(performance.now() - epoch - 1000 * picture.seconds, longestGuess) / 1000;
  return { x: x + vx * age, y: y + vy * age };
}
