// Each page shows the pointers of the others. Run it with:
//
//   throng gateway web --world pointers --serve examples/web
import { Peer } from "./throng.js";

const peer = new Peer();
const me = peer.spawn({ kind: "pointer", interest: 1000 });
const position = { x: 0, y: 0 };
addEventListener("pointermove", ({ x, y }) => Object.assign(position, { x, y }));

/** @type {Map<import("./throng.js").Replica, HTMLElement>} */
const dots = new Map();
peer.on("appeared", ({ replica }) => dots.set(replica, document.body.appendChild(document.createElement("div"))));
peer.on("vanished", ({ replica }) => {
  dots.get(replica)?.remove();
  dots.delete(replica);
});

requestAnimationFrame(function frame() {
  me.move({ position });
  for (const [replica, dot] of dots) {
    const { x, y } = replica.pose.position;
    dot.style.translate = `${x}px ${y}px`;
  }
  requestAnimationFrame(frame);
});
