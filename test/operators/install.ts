import { findBinaries } from "../../src/sandbox/binaries.ts";
import { findHelm } from "../support/helm.ts";
import { installModules } from "./modules.ts";

// Run before the suite, which has no network.
await Promise.all([findBinaries(), findHelm(), installModules()]);
