import { onTestFinished, test } from "vitest";
import { card, textOf, useChromium } from "../browser/tabs.ts";
import { GPU, job } from "../support/manifests.ts";
import { usePostgres } from "../support/postgres.ts";
import { ADMIN, HubProcess } from "./hub-process.ts";

const open = useChromium();
const postgres = usePostgres();

test("the dashboard shows the clusters, and why a job went where it did", async () => {
  const hub = await HubProcess.start(`--database-url=${await postgres().createDatabase()}`);
  onTestFinished(async () => void (await hub.kill()));
  const state = (price: number, count: number, free: number) => ({
    price,
    berth: { capacity: { [GPU]: { total: 8 * count, free } }, nodes: [{ count, capacity: { [GPU]: 8 } }] },
  });
  const parted = state(1, 16, 24);
  Object.assign(parted.berth.capacity[GPU], { used: 64, held: 16, reserved: 16, unavailable: 8 });
  const campus = await hub.addCluster("campus", parted);
  await hub.addCluster("cloud", { ...state(4, 64, 400), region: "<b>eu</b>" });
  await hub.addCluster("lab", state(0, 1, 8));
  await hub.addCluster("new");
  const selection = { algorithm: "constraint", minimize: "state.price * job.hours" };
  const { id } = await hub.submit({
    manifest: job("train", 4, { gpus: 8 }),
    attributes: { hours: 3 },
    selection,
  });
  await hub.submit({ manifest: job("huge", 100, { gpus: 8 }) });
  await hub.must(campus, `PUT clusters/campus/jobs/${id}`, { state: "declined", message: "over quota" });

  const page = await open(hub.url);
  await page.getByLabel("Token").fill(ADMIN);
  await page.keyboard.press("Enter");
  await textOf(card(page, "campus")).toContain("24 free of 128 64 used 16 held 16 reserved 8 unavailable");
  await textOf(card(page, "cloud")).toContain("400 free of 512 112 used");
  await textOf(card(page, "cloud")).toContain("<b>eu</b>");
  await textOf(card(page, "Latest jobs")).toMatch(/huge default waiting .* No cluster can take it now/);

  await page.getByRole("link", { name: "train" }).click();
  await textOf(card(page, "Assigned to campus")).toMatch(/campus won 3 cloud outranked 12 lab unfit/);
  await textOf(card(page, "Assigned to cloud")).toContain("It declined the job: over quota.");
});
