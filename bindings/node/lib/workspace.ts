/** A project's instructions, memory and todo list. */

import { call } from "./native.js";
import type { Counting } from "./types.js";

export interface WorkspaceOptions {
  /** Find instructions as this agent does. */
  agent?: "claude-code" | "codex";
  /** Whose files are read. By default nothing in the home folder is. */
  sources?: ("user" | "project" | "local")[];
  /** Globs of further files to load. */
  include?: string[];
  /** Places outside the folder that its imports and links may reach. */
  allow?: string[];
}

/** One text that an agent loads. */
export interface WorkspaceItem {
  name: string;
  path: string;
  kind: string;
  source: string;
  text: string;
  tokens: number;
}

/** What an agent started in a folder loads, and the files that could not be read. */
export interface WorkspaceState {
  loaded: WorkspaceItem[];
  onDemand: WorkspaceItem[];
  problems: string[];
}

/** The folder in which an agent starts. */
export class Workspace {
  /** @internal */
  readonly native: object;

  constructor(dir: string | URL, { sources, ...options }: WorkspaceOptions = {}) {
    this.native = { places: { dir, sources }, ...options };
  }

  /** Reads it, as it stands once an agent has read `files` and invoked `skills`. */
  load(options: Counting & { files?: string[]; skills?: string[] } = {}): Promise<WorkspaceState> {
    return call({ workspace: { workspace: this.native, ...options } });
  }

  /** Adds an open item to the todo list, and gives the file's path. */
  addTodo(item: string): Promise<string> {
    return call({ addTodo: { workspace: this.native } }, [item]);
  }

  /** Ticks the one open item that has this text, and gives the file's path. */
  tickTodo(item: string): Promise<string> {
    return call({ tickTodo: { workspace: this.native } }, [item]);
  }

  /** Adds a note to the memory, and gives the file's path. */
  remember(note: string): Promise<string> {
    return call({ remember: { workspace: this.native } }, [note]);
  }
}
