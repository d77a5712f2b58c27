#!/usr/bin/env node

import { tuneCollector } from "../service/collector.ts";
import { berthProgram } from "./program.ts";

tuneCollector();
try {
  await berthProgram().parseAsync();
} catch (error) {
  console.error(`berth: ${(error as Error).message}`);
  process.exitCode = 1;
}
