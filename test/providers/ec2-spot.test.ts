import { text } from "node:stream/consumers";
import { EC2 } from "@aws-sdk/client-ec2";
import { afterEach, describe, expect, test, vi } from "vitest";
import { MINUTE } from "../../src/core/base/duration.ts";
import { serve } from "../../src/kube/client/loopback.fixture.ts";
import { ec2Spot } from "../../src/providers/kinds/ec2-spot.ts";
import { SETTLES_WITHIN_MS } from "../../src/providers/supply.ts";
import { useMoto } from "./moto.ts";
import { skipAhead, suppliesOf, terms, useDesks } from "./setup.ts";

const open = useDesks();
afterEach(() => vi.unstubAllEnvs());

/** Whatever the developer's own AWS settings are, the SDK sees only these. */
function pointAwsAt(url: string): void {
  for (const name of Object.keys(process.env)) if (name.startsWith("AWS_")) vi.stubEnv(name, undefined);
  const settings = {
    AWS_ENDPOINT_URL: url,
    AWS_REGION: "us-east-1",
    AWS_ACCESS_KEY_ID: "dummy",
    AWS_SECRET_ACCESS_KEY: "dummy",
    AWS_EC2_METADATA_DISABLED: "true",
    AWS_CONFIG_FILE: "/dev/null",
    AWS_SHARED_CREDENTIALS_FILE: "/dev/null",
    AWS_MAX_ATTEMPTS: "1",
  };
  for (const [name, value] of Object.entries(settings)) vi.stubEnv(name, value);
}

function provider(url: string, feature: object = {}) {
  pointAwsAt(url);
  const features = [{ name: "workers", launchTemplate: "worker", limit: 8, ...feature }];
  return open(suppliesOf(ec2Spot, { features })[0]!);
}

/** Stands in for EC2. Without an answer, the connection is cut. */
function fake(answer: (form: URLSearchParams) => Promise<Response | undefined>) {
  return serve({
    async handle({ request, response, reply }) {
      const answered = await answer(new URLSearchParams(await text(request)));
      if (answered) reply(answered.status, await answered.text());
      else response.destroy();
    },
  });
}

describe("against moto", () => {
  const moto = useMoto();

  async function account() {
    await fetch(`${moto().url}/moto-api/reset`, { method: "POST" });
    pointAwsAt(moto().url);
    const ec2 = new EC2({ endpoint: moto().url });
    const LaunchTemplateData = { ImageId: "ami-12c6146b", InstanceType: "c5.large" } as const;
    await ec2.createLaunchTemplate({ LaunchTemplateName: "worker", LaunchTemplateData });
    const running = async () => {
      const { Reservations = [] } = await ec2.describeInstances();
      const all = Reservations.flatMap(({ Instances = [] }) => Instances);
      return all.flatMap(({ InstanceId, State }) => (State!.Name === "running" ? InstanceId! : [])).sort();
    };
    return { ec2, running };
  }

  test("a lease launches its instances, is lost with one of them, and ends only its own", async () => {
    const { ec2, running } = await account();
    const manager = await provider(moto().url);
    const ids = (await manager.lease(terms("a", 3)))["instance-ids"]!.split(",");
    expect(ids).toHaveLength(3);
    expect(await running()).toEqual(ids);
    const other = (await manager.lease(terms("b")))["instance-ids"];
    await expect(manager.lease(terms("c", 5))).rejects.toThrow("4 of 8 free");
    expect(await manager.availability("east")).toEqual({ total: 8, inUse: 4 });

    await ec2.terminateInstances({ InstanceIds: [ids[0]!] });
    skipAhead(MINUTE);
    expect(await manager.availability("east")).toEqual({ total: 8, inUse: 4, lost: ["a"] });
    await manager.release("a", "east");
    expect(await running()).toEqual([other]);
    expect(await manager.availability("east")).toEqual({ total: 8, inUse: 1 });
  });

  test("a release ends its instances, though the provider has lost its database", async () => {
    const { running } = await account();
    const features = [{ name: "workers", launchTemplate: "worker", limit: 8 }];
    const [supply] = suppliesOf(ec2Spot, { features });
    await (await open(supply, "lost")).lease(terms("a", 2));
    expect(await running()).toHaveLength(2);
    await (await open(supply, "empty")).release("a", "east");
    expect(await running()).toEqual([]);
  });

  test("instances whose launch was never heard of are found by tag, to be used or ended", async () => {
    const { running } = await account();
    const lossy = await fake(async (form) => {
      const headers = {
        authorization: "AWS4-HMAC-SHA256 Credential=dummy/20250101/us-east-1/ec2/aws4_request",
      };
      const reply = await fetch(moto().url, { method: "POST", body: form, headers });
      return form.get("Action") === "CreateFleet" ? undefined : reply;
    });
    const manager = await provider(lossy.url);
    for (const id of ["a", "b"])
      await expect(manager.lease(terms(id, 2))).rejects.toMatchObject({ status: 502 });
    expect(await running()).toHaveLength(4);

    const restarted = await provider(moto().url);
    await restarted.release("a", "east");
    expect(await restarted.lease(terms("b", 2))).toEqual({ "instance-ids": (await running()).join(",") });
    expect(await running()).toHaveLength(2);
  });
});

describe("against a fake that lists no instances", () => {
  const items = (contents: string[]) => contents.map((content) => `<item>${content}</item>`).join("");
  const fleet = (ids: string[], errors: string[] = []) =>
    new Response(`<CreateFleetResponse>
      <fleetInstanceSet><item><instanceIds>${items(ids)}</instanceIds></item></fleetInstanceSet>
      <errorSet>${items(errors.map((code) => `<errorCode>${code}</errorCode>`))}</errorSet>
    </CreateFleetResponse>`);
  const error = (code: string) =>
    new Response(
      `<Response><Errors><Error><Code>${code}</Code><Message>account 1234</Message></Error></Errors></Response>`,
      { status: 400 },
    );

  async function launching(reply: Response, feature?: object) {
    const calls: Record<string, Record<string, string>> = {};
    const server = await fake(async (form) => {
      const action = form.get("Action")!;
      calls[action] = Object.fromEntries(form);
      return action === "CreateFleet" ? reply : new Response(`<${action}Response/>`);
    });
    return { calls, manager: await provider(server.url, feature) };
  }

  test("the fleet is instant, all or nothing, and tagged", async () => {
    const feature = { instanceTypes: ["c5.large", "m5.large"], subnets: ["subnet-1", "subnet-2"] };
    const { calls, manager } = await launching(fleet(["i-2", "i-1"]), feature);
    expect(await manager.lease(terms("a", 2))).toEqual({ "instance-ids": "i-1,i-2" });
    expect(calls.CreateFleet).toMatchObject({
      Type: "instant",
      ClientToken: expect.stringMatching(/^[0-9a-f]{64}$/),
      "SpotOptions.MinTargetCapacity": "2",
      "TargetCapacitySpecification.DefaultTargetCapacityType": "spot",
      "LaunchTemplateConfigs.1.Overrides.4.InstanceType": "m5.large",
      "LaunchTemplateConfigs.1.Overrides.4.SubnetId": "subnet-2",
      "TagSpecification.2.ResourceType": "instance",
      "TagSpecification.2.Tag.2.Value": "a",
    });
  });

  test("an instance that is not listed is lost only once it has had time to appear", async () => {
    const { manager } = await launching(fleet(["i-1"]));
    await manager.lease(terms("a"));
    skipAhead(MINUTE);
    expect((await manager.availability("east")).lost).toBeUndefined();
    skipAhead(SETTLES_WITHIN_MS);
    expect((await manager.availability("east")).lost).toEqual(["a"]);
  });

  test("a partial fleet is ended and refused", async () => {
    const { calls, manager } = await launching(fleet(["i-1"], ["InsufficientInstanceCapacity"]));
    await expect(manager.lease(terms("a", 2))).rejects.toMatchObject({ status: 409 });
    expect(calls.TerminateInstances).toMatchObject({ "InstanceId.1": "i-1" });
    expect((await manager.availability("east")).inUse).toBe(0);
  });

  test.for<[string, number, (code: string) => Response]>([
    ["UnfulfillableCapacity", 409, (code) => fleet([], [code])],
    ["InsufficientInstanceCapacity", 409, error],
    ["InvalidAMIID.NotFound", 502, (code) => fleet([], [code])],
    ["UnauthorizedOperation", 502, error],
  ])("%s is a %i that gives the code and no more", async ([code, status, reply]) => {
    const { manager } = await launching(reply(code));
    const problem = await manager.lease(terms("a")).catch((thrown) => thrown);
    expect(problem).toMatchObject({ status, message: expect.stringContaining(code) });
    expect(problem.message).not.toContain("1234");
  });
});
