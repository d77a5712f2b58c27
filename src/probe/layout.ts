/** What the webhook, the hook and the probe agree on. The hook in `python/` repeats the names that it needs. */

/** Where the shared emptyDir is mounted, unless `BERTH_DIR` says otherwise. */
export const SHARED_DIR = "/berth";

/** Within the shared folder. */
export const PATHS = {
  /** Goes first on `PYTHONPATH`. */
  hookDir: "hook",
  hook: "hook/sitecustomize.py",
  /** What the hook loads once the application imports a vendor's SDK. */
  sdksDir: "hook/berth_sdks",
  /** One file for each container whose image may set `PYTHONPATH`, named as the container is. */
  pythonPathDir: "pythonpath",
  /** One task id a line. */
  tasks: "tasks",
  /** The hook's note on each of its tasks, written before the id: `ID SUBMISSION CONTAINER RUN`. */
  submissions: "submissions",
  /** One file for each vendor, with the URL that the application has submitted to. */
  endpointsDir: "endpoints",
  /** A line that begins with the id when a session is opened, and `ID closed` at its end. */
  sessions: "sessions",
  /** One file for each close of a session that waits. The probe removes it once the consumers have ended. */
  closingDir: "closing",
  signal: "signal",
  /** The probe rewrites this while a close waits, to show that it is alive. */
  heartbeat: "heartbeat",
  /** Made by the probe when Berth dismisses it. */
  done: "done",
  /** Made by the probe when Berth orders it to cancel. The hook then submits nothing more. */
  cancelled: "cancelled",
  /** Made by the probe when the tasks are to outlast the pod. The hook then sends no close that could cancel them. */
  kept: "kept",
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
  cancelCommand: "BERTH_CANCEL_COMMAND",
  /** The tasks of earlier attempts, oldest first, as `SUBMISSION=ID,…`. A task without a submission has `-`. */
  earlierTasks: "BERTH_EARLIER_TASKS",
} as const;

/** The tag whose value is the producer's UID. IBM's tags are plain strings, so there it is `KEY:UID`. */
export const TAG_KEY = "berth-pod-uid";
