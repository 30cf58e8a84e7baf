import { bindActions, showActions } from "./actions.js";
import { Avatar } from "./avatar.js";
import { guardButtons } from "./buttons.js";
import { drawCharts } from "./charts.js";
import { Chat } from "./chat.js";
import { showCounts } from "./counts.js";
import { showEvents } from "./events.js";
import { bindHow } from "./how.js";
import { drawMap } from "./map.js";
import { bindName, ownName } from "./name.js";
import { Sheet } from "./sheet.js";
import { followStatus } from "./trouble.js";
import { ask, watch } from "./truth.js";
import { drawView } from "./view.js";

guardButtons();
bindHow();

let picture = await ask();

const name = ownName();
export const avatar = new Avatar(name, picture);
const chat = new Chat(avatar);
const view = new Sheet("view");
const map = new Sheet("map");
avatar.follow(view, true);
avatar.follow(map, false);
bindName(avatar.entity, name);
bindActions(avatar);
followStatus(avatar.peer);

/** @param {import("./truth.js").Picture} next */
function take(next) {
  picture = next;
  showCounts(picture);
  showActions(picture);
  showEvents(picture);
  drawCharts(picture);
}

let lastFrame = performance.now();

function frame() {
  const now = performance.now();
  avatar.step((now - lastFrame) / 1000);
  lastFrame = now;
  drawView(view, picture, avatar, chat);
  drawMap(map, picture, avatar);
  requestAnimationFrame(frame);
}

take(picture);
watch(take);
frame();
