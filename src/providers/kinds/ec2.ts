import { createHash } from "node:crypto";
import {
  type _InstanceType,
  CreateFleetCommand,
  type CreateFleetRequest,
  EC2Client,
  EC2ServiceException,
  paginateDescribeInstances,
  TerminateInstancesCommand,
} from "@aws-sdk/client-ec2";
import type { Labels } from "../../core/model/labels.ts";
import { Problem } from "../../http/problem.ts";

/** What may be launched. An empty list leaves the choice to the template. */
interface Offer {
  /** A name or an id. */
  readonly launchTemplate: string;
  readonly instanceTypes: readonly string[];
  readonly subnets: readonly string[];
}

interface Launch {
  readonly ids: readonly string[];
  /** EC2's codes for whatever it did not launch. */
  readonly errors: readonly string[];
}

/** The three calls that spot leases need. The region and the credentials are found as by any AWS tool. */
export class Ec2 {
  readonly #client = new EC2Client();
  readonly #timeoutMs: number;

  constructor(timeoutMs: number) {
    this.#timeoutMs = timeoutMs;
  }

  /** The same tags twice are one fleet. */
  async launch(offer: Offer, count: number, tags: Labels): Promise<Launch> {
    const command = new CreateFleetCommand(fleetRequest(offer, count, tags));
    try {
      const { Instances = [], Errors = [] } = await this.#client.send(command, this.#deadline());
      return {
        ids: Instances.flatMap(({ InstanceIds = [] }) => InstanceIds),
        errors: [...new Set(Errors.flatMap(({ ErrorCode }) => ErrorCode ?? []))],
      };
    } catch (error) {
      // Some shortages fail the whole call, and others are listed in a successful reply.
      const refused = error instanceof EC2ServiceException && error.name.includes("Capacity");
      if (refused) return { ids: [], errors: [error.name] };
      throw failure("CreateFleet", error);
    }
  }

  /** The state of each instance that has these tags, by id. */
  async states(tags: Labels): Promise<Map<string, string>> {
    const Filters = Object.entries(tags).map(([key, value]) => ({ Name: `tag:${key}`, Values: [value] }));
    const pages = paginateDescribeInstances(
      { client: this.#client, pageSize: 1000 },
      { Filters },
      this.#deadline(),
    );
    const states = new Map<string, string>();
    try {
      for await (const { Reservations = [] } of pages) {
        for (const { InstanceId, State } of Reservations.flatMap(({ Instances = [] }) => Instances)) {
          states.set(InstanceId!, State!.Name!);
        }
      }
    } catch (error) {
      throw failure("DescribeInstances", error);
    }
    return states;
  }

  async terminate(ids: readonly string[]): Promise<void> {
    if (ids.length === 0) return;
    await this.#client
      .send(new TerminateInstancesCommand({ InstanceIds: [...ids] }), this.#deadline())
      .catch((error) => Promise.reject(failure("TerminateInstances", error)));
  }

  #deadline(): { abortSignal: AbortSignal } {
    return { abortSignal: AbortSignal.timeout(this.#timeoutMs) };
  }
}

function fleetRequest({ launchTemplate, instanceTypes, subnets }: Offer, count: number, tags: Labels) {
  const template = /^lt-[0-9a-f]{8,}$/.test(launchTemplate)
    ? { LaunchTemplateId: launchTemplate }
    : { LaunchTemplateName: launchTemplate };
  const orAny = (choices: readonly string[]) => (choices.length > 0 ? choices : [undefined]);
  const overrides = orAny(instanceTypes).flatMap((type) =>
    orAny(subnets).map((SubnetId) => ({ InstanceType: type as _InstanceType | undefined, SubnetId })),
  );
  const Tags = Object.entries(tags).map(([Key, Value]) => ({ Key, Value }));
  return {
    Type: "instant",
    // A hash, because a token has at most 64 characters.
    ClientToken: createHash("sha256").update(JSON.stringify(tags)).digest("hex"),
    LaunchTemplateConfigs: [
      {
        LaunchTemplateSpecification: { ...template, Version: "$Default" },
        Overrides: instanceTypes.length + subnets.length > 0 ? overrides : undefined,
      },
    ],
    TargetCapacitySpecification: { TotalTargetCapacity: count, DefaultTargetCapacityType: "spot" },
    // The minimum makes it all or nothing, and is accepted only for one zone or one instance type.
    SpotOptions: {
      MinTargetCapacity: count,
      SingleAvailabilityZone: true,
      AllocationStrategy: "price-capacity-optimized",
    },
    TagSpecifications: [
      { ResourceType: "fleet", Tags },
      { ResourceType: "instance", Tags },
    ],
  } satisfies CreateFleetRequest;
}

/** AWS's messages name accounts and roles, so only the code leaves the log. */
function failure(call: string, cause: unknown): Problem {
  const { code, name } = cause as NodeJS.ErrnoException;
  return new Problem(502, `EC2's ${call} failed (${code ?? name}); the provider's log has more`, { cause });
}
