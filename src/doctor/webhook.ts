import type { V1MutatingWebhookConfiguration, V1Pod } from "@kubernetes/client-node";
import { causeOf } from "../core/base/errors.ts";
import { ApiError } from "../kube/client/client.ts";
import { COORDINATION, GATE, ROLE } from "../kube/marks/coordination.ts";
import { type Finding, failed, ok, skipped } from "./finding.ts";
import type { Target } from "./target.ts";

const CONFIGURATIONS = "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations";
const REACH_MEND =
  "Berth must be ready, and the API server must reach its webhook port, 8443 by default. A private cluster's firewall often closes it.";

/** By a dry run, which takes the same way as a real pod. */
export async function checkWebhook({ client, installation, setup }: Target): Promise<Finding> {
  if (!setup.webhook) return skipped("the config has none; shared gangs need it");
  const { name } = setup.webhook;
  const configuration = await client
    .get<V1MutatingWebhookConfiguration>(`${CONFIGURATIONS}/${name}`)
    .catch((error) => {
      if (!(error instanceof ApiError && error.status === 404)) throw error;
    });
  if (!configuration && installation)
    return failed(
      `MutatingWebhookConfiguration ${name} is gone`,
      'Run "helm upgrade" again, which restores it.',
    );
  if (!configuration?.webhooks?.length)
    return failed("Berth has not registered it", "It does so when it starts. Its log says why it could not.");

  const pods = `/api/v1/namespaces/${installation?.namespace ?? "default"}/pods?dryRun=All`;
  try {
    const { spec } = await client.post<V1Pod>(pods, trialPod(setup.schedulerNames[0]));
    const gated = spec?.schedulingGates?.some((gate) => gate.name === GATE);
    return gated ? ok("it admitted a trial pod") : failed("a trial pod was admitted without it", REACH_MEND);
  } catch (error) {
    if (causeOf(error).includes('"pods.berth.dev"')) return failed(causeOf(error), REACH_MEND);
    throw error;
  }
}

/** A consumer of a shared gang, which any Pod Security level admits. */
function trialPod(schedulerName: string): V1Pod {
  const securityContext = {
    runAsNonRoot: true,
    allowPrivilegeEscalation: false,
    capabilities: { drop: ["ALL"] },
    seccompProfile: { type: "RuntimeDefault" },
  };
  return {
    metadata: {
      generateName: "berth-doctor-",
      labels: { "berth.dev/group": "berth-doctor" },
      annotations: { [COORDINATION[0]!]: "shared", [ROLE]: "consumer" },
    },
    spec: {
      schedulerName,
      restartPolicy: "Never",
      containers: [{ name: "main", image: "never-pulled", securityContext }],
    },
  };
}
