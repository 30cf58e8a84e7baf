import { Avatar } from "./avatar.js";
import { drawCharts } from "./charts.js";
import { Chat } from "./chat.js";
import { drawMap } from "./map.js";
import { find, make, show } from "./page.js";
import { Sheet } from "./sheet.js";
import { ask, watch } from "./truth.js";
import { drawView } from "./view.js";

/** @typedef {import("./truth.js").Picture} Picture */

const noticeLife = 3000;

let picture = await ask();
watch((next) => (picture = next));

const nameField = find("name", HTMLInputElement);
nameField.value = `guest ${100 + Math.floor(900 * Math.random())}`;

export const avatar = new Avatar(nameField.value, picture);
const chat = new Chat(avatar);
const [view, map] = [new Sheet("view"), new Sheet("map")];
avatar.follow(view, true);
avatar.follow(map, false);
nameField.addEventListener("input", () => avatar.entity.set("name", nameField.value));
nameField.addEventListener("keydown", ({ key }) => (key === "Enter" || key === "Escape") && nameField.blur());

/** @param {string} text Empty: there is none. */
function showTrouble(text) {
  show("trouble", text);
  find("trouble", HTMLElement).hidden = !text;
}

avatar.peer.on("status", ({ online, reason }) => {
  showTrouble(online ? "" : `The demo is not answering (${reason.replace("the bridge", "it")}). Trying again…`);
  document.body.classList.toggle("offline", !online);
  for (const button of document.querySelectorAll("button")) button.disabled = !online;
});

/** @param {string} name @param {() => object} action */
function bind(name, action) {
  find(name, HTMLButtonElement).addEventListener("click", async () => {
    // The peer's status tells of a demo that has gone.
    const answer = await fetch(`actions/${name}`, { method: "POST", body: JSON.stringify(action()) }).catch(() => undefined);
    if (!answer || answer.ok) return;
    showTrouble(`Not done: ${await answer.text()}`);
    setTimeout(() => avatar.peer.online && showTrouble(""), noticeLife);
  });
}

bind("crowd", () => ({ on: !picture.crowded, ...avatar.at }));
bind("lag", () => ({ on: !picture.lagged }));
bind("crash", () => ({}));

let shownDiary = "";

function showNumbers() {
  const { peers, links, diary, crowded, lagged } = picture;
  show("count", `${peers.length} peers`);
  for (const tier of ["cell", "bounded", "gossip"]) show(`tier-${tier}`, peers.filter((peer) => peer.tier === tier).length);
  for (const path of ["direct", "tunnelled", "relayed"]) show(`path-${path}`, links[path]?.length ?? 0);
  find("crowd", HTMLButtonElement).setAttribute("aria-pressed", String(crowded));
  find("lag", HTMLButtonElement).setAttribute("aria-pressed", String(lagged));
  show("crowd-label", crowded ? "End the crowd" : "Flash crowd");
  show("lag-label", lagged ? "Remove the lag" : "Add lag");
  drawCharts(picture);
  if (shownDiary === JSON.stringify(diary.at(-1) ?? null)) return;
  shownDiary = JSON.stringify(diary.at(-1) ?? null);
  const clock = (/** @type {number} */ seconds) => `${Math.floor(seconds / 60)}:${String(Math.floor(seconds % 60)).padStart(2, "0")}`;
  const lines = diary.map(({ kind, text, seconds }) => make("li", "", make("i", `dot ${kind}`), make("bdi", "", text), make("small", "", clock(seconds))));
  find("diary", HTMLOListElement).replaceChildren(...lines.reverse());
}

/** @type {Picture | undefined} */
let shown;
let lastFrame = performance.now();

function frame() {
  const now = performance.now();
  avatar.step((now - lastFrame) / 1000);
  lastFrame = now;
  drawView(view, picture, avatar, chat);
  drawMap(map, picture, avatar);
  if (shown !== picture) showNumbers();
  shown = picture;
  requestAnimationFrame(frame);
}

frame();
