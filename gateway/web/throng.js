// A peer of a Throng world, in a page. It runs there by itself, or through "throng gateway web". It has no dependencies.

export { Entity } from "./throng/entity.js";
export { Peer } from "./throng/peer.js";
export { Replica } from "./throng/replica.js";
export { Room } from "./throng/room.js";
export { ThrongError, textOf, typed } from "./throng/values.js";

/** @typedef {import("./throng/types.js").Vec} Vec */
/** @typedef {import("./throng/types.js").Quat} Quat */
/** @typedef {import("./throng/types.js").Pose} Pose */
/** @typedef {import("./throng/types.js").PoseInit} PoseInit */
/** @typedef {import("./throng/types.js").Bytes} Bytes */
/** @typedef {import("./throng/types.js").Value} Value */
/** @typedef {import("./throng/types.js").Data} Data */
/** @typedef {import("./throng/types.js").Delivery} Delivery */
/** @typedef {import("./throng/types.js").Code} Code */
/** @typedef {import("./throng/types.js").Scope} Scope */
/** @typedef {import("./throng/types.js").Departure} Departure */
/** @typedef {import("./throng/types.js").RoomInfo} RoomInfo */
/** @typedef {import("./throng/types.js").Link} Link */
/** @typedef {import("./throng/types.js").PeerOptions} PeerOptions */
/** @typedef {import("./throng/types.js").EntityConfig} EntityConfig */
/** @typedef {import("./throng/types.js").Events} Events */
