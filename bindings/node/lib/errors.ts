/** The base of all that ctxfold throws. */
export class CtxfoldError extends Error {
  override name = this.constructor.name;
}

/** The input cannot be read. The message names the place. */
export class InputError extends CtxfoldError {}

/** An option is wrong, or contradicts another. */
export class SettingsError extends CtxfoldError {}

/** What may not be cut leaves too little room. */
export class TooLargeError extends CtxfoldError {
  declare budget: number;
  declare needed: number;
  /** The tokens of each part that may not be cut. */
  declare parts: Record<string, number>;
}

/** A segment that is never cut is over the cap that was set for it. */
export class OverCapError extends CtxfoldError {
  declare segment: string;
  declare tokens: number;
  declare cap: number;
}

/** The request breaks provider rules that cannot be mended. */
export class InvalidRequestError extends CtxfoldError {
  declare violations: { place: string; rule: string }[];
}

/** Part of the history is held by the server, so it can be neither counted nor folded. */
export class ServerHeldError extends CtxfoldError {
  /** The field that points at it. */
  declare field: string;
}

/** Neither the history nor the archive has this original. */
export class NotFoundError extends CtxfoldError {
  declare handle: string;
}

/** The workspace could not be read or changed. */
export class WorkspaceError extends CtxfoldError {}

/** The archive failed, so no fold was returned whose originals it lacks. */
export class ArchiveError extends CtxfoldError {}
