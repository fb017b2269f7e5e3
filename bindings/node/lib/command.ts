#!/usr/bin/env node
/** The `ctxfold` command. */

import { addon } from "./native.js";

process.exitCode = addon.run(["ctxfold", ...process.argv.slice(2)]);
