export class Channels {
    /** @param {(...message: unknown[]) => void} post Tells the node. */
    constructor(post: (...message: unknown[]) => void);
    /** @param {number} carrier @param {string} to @param {Uint8Array<ArrayBuffer>} packet */
    send(carrier: number, to: string, packet: Uint8Array<ArrayBuffer>): void;
    /** @param {number} carrier @param {string} to */
    keep(carrier: number, to: string): void;
    /** @param {string} peer @param {string} to @param {string} offer @param {string} observers */
    connect(peer: string, to: string, offer: string, observers: string): void;
    close(): void;
    #private;
}
