/** What the webhook, the hook and the probe agree on. `python/berth_hook.py` repeats the names that it needs. */

/** Where the shared emptyDir is mounted, unless `BERTH_DIR` says otherwise. */
export const SHARED_DIR = "/berth";

/** Within the shared folder. */
export const PATHS = {
  /** Goes first on `PYTHONPATH`. */
  hookDir: "hook",
  hook: "hook/sitecustomize.py",
  /** One file for each container whose image may set `PYTHONPATH`, named as the container is. */
  pythonPathDir: "pythonpath",
  /** One task id a line. */
  tasks: "tasks",
  signal: "signal",
} as const;

export const VARIABLES = {
  dir: "BERTH_DIR",
  podUid: "BERTH_POD_UID",
  role: "BERTH_ROLE",
  container: "BERTH_CONTAINER",
  reportUrl: "BERTH_REPORT_URL",
  reportCa: "BERTH_REPORT_CA",
  reportTokenFile: "BERTH_REPORT_TOKEN_FILE",
  front: "BERTH_FRONT",
  /** Set where the kubelet would start the probe again if it exited. */
  stay: "BERTH_PROBE_STAY",
  vendor: "BERTH_VENDOR",
  qrmiType: "BERTH_QRMI_TYPE",
  arn: "BERTH_ARN",
  region: "BERTH_REGION",
  /** The program that the `command` vendor runs. */
  command: "BERTH_PROBE_COMMAND",
} as const;

/** The tag whose value is the producer's UID. IBM's tags are plain strings, so there it is `KEY:UID`. */
export const TAG_KEY = "berth-pod-uid";
