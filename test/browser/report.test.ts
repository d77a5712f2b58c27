import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { scratchFolder } from "../../src/kube/client/loopback.fixture.ts";
import { Command } from "../support/command.ts";
import { textOf, useChromium } from "./tabs.ts";

const open = useChromium();

test("the simulator's report names the job that is pointed at, and zooms every schedule together", async () => {
  const { path, write } = scratchFolder();
  const jobs = write("jobs.csv", "name,submit_time,run_time,pods,cpu\na,0,600,2,1\nb,0,600,2,1\n");
  const hosts = ["113", "114"].map((part) => `ip-10-42-${part}-201.eu-central-1.compute.internal,1,1\n`);
  const nodes = write("nodes.csv", `name,count,cpu\n${hosts.join("")}`);
  const report = join(path, "report.html");
  const run = new Command(["simulate", jobs, `--nodes=${nodes}`, "--strategy=fcfs,easy", `--html=${report}`]);
  expect(await run.exited).toMatchObject({ code: 0 });

  const page = await open(pathToFileURL(report).href);
  const plot = page.getByRole("img", { name: "Nodes against time" }).first();
  const { width, height } = (await plot.boundingBox())!;
  const pointAt = (part: number) => plot.hover({ position: { x: part * width, y: height / 4 } });
  await pointAt(0.75);
  await textOf(page.locator("#tip")).toContain("Started at 10m Waited 10m Ran for 10m");

  await textOf(page.locator(".schedule .y").first()).toBe("…42-113-201… …42-114-201…");

  const axes = page.locator(".schedule .x");
  const whole = await axes.allInnerTexts();
  await pointAt(0.1);
  await page.mouse.down();
  await pointAt(0.4);
  await page.mouse.up();
  const [first, second] = await axes.allInnerTexts();
  expect(first).not.toBe(whole[0]);
  expect(second).toBe(first);
  await pointAt(0.75);
  await textOf(page.locator("#tip")).toContain("Waited 0s");

  await page.getByRole("button", { name: "Zoom out" }).click();
  expect(await axes.allInnerTexts()).toEqual(whole);
});
