import { colour, show } from "./page.js";
import { Sheet } from "./sheet.js";

const seconds = 120;
const inset = { left: 12, right: 58, top: 8, bottom: 12 };

/** @param {number} value */
const roundUp = (value) => [1, 2, 5, 10].map((step) => step * 10 ** Math.floor(Math.log10(value))).find((top) => top >= value) ?? value;

/** @type {{key: "awareness" | "error" | "upstream", shade: string, range: (values: number[]) => [number, number], words: (value: number) => string}[]} */
const kinds = [
  {
    key: "awareness", shade: "bounded",
    range: (values) => [Math.min(0.95, Math.floor(20 * Math.min(...values)) / 20), 1],
    words: (share) => `${Math.floor(1000 * share + 1e-6) / 10}%`,
  },
  {
    key: "error", shade: "gossip",
    range: (values) => [0, roundUp(Math.max(0.1, ...values))],
    words: (metres) => (metres < 1 ? `${Math.round(100 * metres)} cm` : `${Number(metres.toFixed(1))} m`),
  },
  {
    key: "upstream", shade: "cell",
    range: (values) => [0, roundUp(Math.max(2000, ...values))],
    words: (bytes) => `${Number((bytes / 1000).toFixed(1))} kB/s`,
  },
];
const charts = kinds.map((kind) => ({ ...kind, sheet: new Sheet(kind.key) }));

/** @param {import("./truth.js").Picture} picture */
export function drawCharts(picture) {
  for (const { key, shade, range, words, sheet } of charts) {
    const known = picture[key].flatMap((value, i, all) => (value === null ? [] : [{ value, ago: all.length - 1 - i }]));
    const [low, high] = range(known.map(({ value }) => value));
    sheet.begin();
    const [right, bottom] = [sheet.width - inset.right, sheet.height - inset.bottom];
    const across = (/** @type {number} */ ago) => right - ((right - inset.left) * ago) / (seconds - 1);
    const up = (/** @type {number} */ value) => bottom - ((bottom - inset.top) * (value - low)) / (high - low);
    for (const level of [low, high]) {
      sheet.lines([[{ x: inset.left, y: up(level) }, { x: right, y: up(level) }]], colour("edge"));
      sheet.label(words(level), { x: right + 6, y: up(level) }, colour("dim"), "left");
    }
    const marks = picture.events.filter(({ kind, seconds: at }) => kind === "action" && picture.chartsEnd - at < seconds - 1);
    const xs = marks.map(({ seconds: at }) => across(Math.max(0, picture.chartsEnd - at)));
    sheet.lines(xs.map((x) => [{ x, y: inset.top }, { x, y: bottom }]), colour("alarm", 0.6), 1, [2, 3]);

    const latest = picture[key].at(-1) ?? null;
    show(`${key}-now`, latest === null ? "…" : words(latest));
    // A second with no sample, as when the machine has stalled, breaks the line.
    /** @type {import("./sheet.js").Point[][]} */
    const lines = [];
    known.forEach(({ value, ago }, i) => {
      if (known[i - 1]?.ago !== ago + 1) lines.push([]);
      lines.at(-1)?.push({ x: across(ago), y: up(value) });
    });
    const areas = lines.map((line) => [{ x: line[0]?.x ?? 0, y: bottom }, ...line, { x: line.at(-1)?.x ?? 0, y: bottom }]);
    sheet.lines(areas, "transparent");
    sheet.pen.fillStyle = colour(shade, 0.12);
    sheet.pen.fill();
    sheet.lines(lines, colour(shade), 1.6);
  }
  show("surplus", `${Math.ceil(1000 * (picture.surplus.at(-1) ?? 0)) / 10}%`);
}
