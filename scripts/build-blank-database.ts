import { existsSync } from "node:fs";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { BLANK, packBlank } from "../src/store/database/blank.ts";
import { startPostgres } from "../src/store/database/pglite.ts";

// Runs initdb, which takes seconds, so that no first start has to.

if (!existsSync(BLANK)) {
  const folder = await mkdtemp(join(tmpdir(), "berth-blank-"));
  try {
    const { pglite } = await startPostgres(folder);
    // They are two thirds of the files, and Berth never makes another database.
    await pglite.exec("update pg_database set datistemplate = false");
    await pglite.exec("drop database template0");
    await pglite.exec("drop database template1");
    await pglite.close();
    await packBlank(folder);
  } finally {
    await rm(folder, { recursive: true });
  }
}
