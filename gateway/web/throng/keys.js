// The keys of methods that this module's classes call on each other, and a game cannot.

export const $update = Symbol();
export const $change = Symbol();
export const $enter = Symbol();
export const $adopt = Symbol();
export const $call = Symbol();
export const $queueMove = Symbol();
export const $forget = Symbol();
export const $halt = Symbol();
export const $take = Symbol();
export const $named = Symbol();
export const $passesOn = Symbol();
export const $unseat = Symbol();
export const $closed = Symbol();
