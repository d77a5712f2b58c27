# The built-in kinds of workload, and what Berth patches to suspend or end each. A test holds this to src/kube/kinds.
kinds:
  - { apiVersion: batch/v1, kind: Job, plural: jobs, patch: [jobs, jobs/status] }
  - { apiVersion: apps/v1, kind: StatefulSet, plural: statefulsets, patch: [statefulsets/scale] }
  - { apiVersion: apps/v1, kind: ReplicaSet, plural: replicasets, patch: [replicasets/scale] }
  - { apiVersion: apps/v1, kind: Deployment, plural: deployments, patch: [deployments/scale] }
  - { apiVersion: jobset.x-k8s.io/v1alpha2, kind: JobSet, plural: jobsets, patch: [jobsets] }
  - { apiVersion: kubeflow.org/v2beta1, kind: MPIJob, plural: mpijobs, patch: [mpijobs] }
  - { apiVersion: kubeflow.org/v1, kind: PyTorchJob, plural: pytorchjobs, patch: [pytorchjobs] }
  - { apiVersion: kubeflow.org/v1, kind: TFJob, plural: tfjobs, patch: [tfjobs] }
  - { apiVersion: kubeflow.org/v1, kind: XGBoostJob, plural: xgboostjobs, patch: [xgboostjobs] }
  - { apiVersion: kubeflow.org/v1, kind: PaddleJob, plural: paddlejobs, patch: [paddlejobs] }
  - { apiVersion: kubeflow.org/v1, kind: JAXJob, plural: jaxjobs, patch: [jaxjobs] }
  - { apiVersion: kubeflow.org/v1, kind: MXJob, plural: mxjobs, patch: [mxjobs] }
  - { apiVersion: kubeflow.org/v1, kind: MPIJob, plural: mpijobs, patch: [mpijobs] }
  - { apiVersion: trainer.kubeflow.org/v1alpha1, kind: TrainJob, plural: trainjobs, patch: [trainjobs] }
  - { apiVersion: ray.io/v1, kind: RayCluster, plural: rayclusters, patch: [rayclusters] }
  - { apiVersion: ray.io/v1, kind: RayJob, plural: rayjobs, patch: [rayjobs] }
  - {
      apiVersion: leaderworkerset.x-k8s.io/v1,
      kind: LeaderWorkerSet,
      plural: leaderworkersets,
      patch: [leaderworkersets/scale],
    }
  - {
      apiVersion: workload.codeflare.dev/v1beta2,
      kind: AppWrapper,
      plural: appwrappers,
      patch: [appwrappers],
    }
  - {
      apiVersion: sparkoperator.k8s.io/v1beta2,
      kind: SparkApplication,
      plural: sparkapplications,
      patch: [sparkapplications],
    }
  - { apiVersion: batch.volcano.sh/v1alpha1, kind: Job, plural: jobs, patch: [jobs] }
