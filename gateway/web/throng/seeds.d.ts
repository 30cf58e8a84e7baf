/** @param {string} seed @returns {{url: URL, key?: Uint8Array} | undefined} */
export function parseSeed(seed: string): {
    url: URL;
    key?: Uint8Array;
} | undefined;
/** @param {string} seed @returns {Promise<{body?: Uint8Array, fresh?: boolean, key?: Uint8Array, addresses: string[]}>} */
export function fetchSeed(seed: string): Promise<{
    body?: Uint8Array;
    fresh?: boolean;
    key?: Uint8Array;
    addresses: string[];
}>;
/** @param {string} seed @param {(reason: string) => void} tell Is given no reason when the tunnel opens. @param {(packet: Uint8Array) => void} deliver */
export function openTunnel(seed: string, tell: (reason: string) => void, deliver: (packet: Uint8Array) => void): {
    close: () => void;
    send: (packet: Uint8Array) => false | void;
};
