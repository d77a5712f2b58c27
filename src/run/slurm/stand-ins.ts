/** The options of srun that take a value, which may be the next word. Any other is taken to stand alone. */
export const SRUN_VALUED: readonly string[] = [
  ..."A C D G J N c e m n o p t w x".split(" ").map((letter) => `-${letter}`),
  ...`account chdir comment constraint cpu-bind cpu_bind cpus-per-gpu cpus-per-task distribution error exclude export
    gpu-bind gpus gpus-per-node gpus-per-task gres hint job-name jobid mem mem-bind mem-per-cpu mem-per-gpu mpi nodelist
    nodes ntasks ntasks-per-node output partition threads-per-core time wait`
    .split(/\s+/)
    .map((name) => `--${name}`),
];

/**
 * Shell code for the commands that nearly every script has. None starts anything on another node: a script of several
 * nodes runs in each of its pods, so its `srun` has only to run that pod's task. An MPI program would
 * run there as a world of one rank, and could succeed, so `srun` refuses one unless it is told that this is meant.
 */
export const STAND_INS: Readonly<Record<string, string>> = {
  srun: `tasks=$SLURM_NTASKS each= mpi=
while :; do
  case $1 in
    -n | --ntasks) tasks=$2; shift ;;
    --ntasks-per-node) each=$2; shift ;;
    -n* | --ntasks=*) tasks=$(echo "$1" | tr -cd 0-9) ;;
    --ntasks-per-node=*) each=$(echo "$1" | tr -cd 0-9) ;;
    --mpi) mpi=$2; shift ;;
    --mpi=*) mpi=\${1#*=} ;;
    ${SRUN_VALUED.join("|")}) shift ;;
    -*) ;;
    *) break ;;
  esac
  shift
done
[ -z "$each" ] || tasks=$((each * SLURM_NNODES))
[ "$tasks" = "$SLURM_NNODES" ] || { echo "srun: Berth runs exactly one task in each pod" >&2; exit 1; }
if [ "$SLURM_NNODES" -gt 1 ] && [ "$mpi" != none ] &&
  ldd "$(command -v "$1")" 2>/dev/null | grep -Eq '^[[:space:]]*libmpi(ch)?[._]'; then
  echo "srun: $1 is linked with MPI, and Berth does not connect MPI ranks. Use an MPIJob, or srun --mpi=none to run the tasks apart" >&2
  exit 1
fi
exec "$@"`,
  scontrol: `case "$1 $2" in
  "show hostname"*) echo "\${3:-$SLURM_JOB_NODELIST}" | tr , '\\n' ;;
  *) echo "scontrol: Berth has only show hostnames" >&2; exit 1 ;;
esac`,
  module: 'echo "module $*: skipped, since software comes from the image" >&2',
  ml: 'exec module "$@"',
};
