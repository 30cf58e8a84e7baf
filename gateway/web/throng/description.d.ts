/** @param {RTCPeerConnection} connection @param {RTCIceCandidate[]} gathered @returns {Description} */
export function describeOwn({ localDescription }: RTCPeerConnection, gathered: RTCIceCandidate[]): Description;
/** @param {RTCIceCandidate} candidate */
export function placeOf({ candidate }: RTCIceCandidate): string;
/** A native node's answer needs no signalling, as in version 2 of libp2p's webrtc-direct. @param {string} address @param {Description} own @returns {Description} */
export function describeNode(address: string, { password }: Description): Description;
/** Returns undefined unless it is a description. @param {string} text @returns {Description | undefined} */
export function parseDescription(text: string): Description | undefined;
/** @param {Description} remote @returns {RTCSessionDescriptionInit} */
export function sessionOf({ name, password, fingerprint, setup, candidates }: Description): RTCSessionDescriptionInit;
export type Description = {
    /**
     * For ICE, as is the password.
     */
    name: string;
    password: string;
    fingerprint: string;
    /**
     * The first is an offer.
     */
    setup: "actpass" | "active" | "passive";
    /**
     * Each is a host, a space and a port.
     */
    candidates: string[];
    /**
     * The name in the offer.
     */
    answers?: string | undefined;
};
