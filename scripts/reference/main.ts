import { writeFileSync } from "node:fs";
import { referencePages } from "./pages.ts";

for (const [path, generate] of Object.entries(referencePages())) {
  try {
    writeFileSync(path, await generate());
  } catch (error) {
    console.error(`${path}: ${(error as Error).message}`);
    process.exitCode = 1;
  }
}
