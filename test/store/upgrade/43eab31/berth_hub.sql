CREATE SCHEMA berth_hub;

CREATE TABLE berth_hub.clusters (
    name text NOT NULL COLLATE pg_catalog."C",
    secret_hash text,
    registered_at timestamp with time zone NOT NULL,
    reported_at timestamp with time zone,
    state text,
    CONSTRAINT state_has_a_time CHECK (((state IS NULL) = (reported_at IS NULL)))
);

CREATE TABLE berth_hub.contents (
    job_id text NOT NULL COLLATE pg_catalog."C",
    terms text NOT NULL,
    cargo text NOT NULL
);

CREATE TABLE berth_hub.decisions (
    job_id text NOT NULL COLLATE pg_catalog."C",
    slot smallint NOT NULL,
    number integer NOT NULL,
    decision text NOT NULL
);

CREATE TABLE berth_hub.jobs (
    id text NOT NULL COLLATE pg_catalog."C",
    sequence bigint NOT NULL,
    namespace text NOT NULL,
    name text NOT NULL,
    kind text NOT NULL,
    submitter text COLLATE pg_catalog."C",
    key text COLLATE pg_catalog."C",
    digest text,
    state text NOT NULL,
    cluster text COLLATE pg_catalog."C",
    shape text,
    message text,
    cancelling boolean NOT NULL,
    decisions integer NOT NULL,
    submitted_at timestamp with time zone NOT NULL,
    updated_at timestamp with time zone NOT NULL,
    CONSTRAINT cancelling_awaits_its_cluster CHECK (((NOT cancelling) OR (state = ANY (ARRAY['accepted'::text, 'queued'::text, 'running'::text])))),
    CONSTRAINT has_a_cluster_unless_waiting CHECK (((state = 'cancelled'::text) OR ((state = 'waiting'::text) = (cluster IS NULL)))),
    CONSTRAINT jobs_state_check CHECK ((state = ANY (ARRAY['waiting'::text, 'assigned'::text, 'accepted'::text, 'queued'::text, 'running'::text, 'succeeded'::text, 'failed'::text, 'cancelled'::text])))
);

CREATE TABLE berth_hub.migrations (
    version integer NOT NULL
);

CREATE TABLE berth_hub.tenure (
    only_row boolean DEFAULT true NOT NULL,
    holder uuid,
    epoch bigint DEFAULT 0 NOT NULL,
    last_sequence bigint DEFAULT 0 NOT NULL,
    CONSTRAINT tenure_only_row_check CHECK (only_row)
);

CREATE TABLE berth_hub.tokens (
    name text NOT NULL COLLATE pg_catalog."C",
    secret_hash text NOT NULL,
    namespaces text[] NOT NULL,
    created_at timestamp with time zone NOT NULL
);

INSERT INTO berth_hub.clusters VALUES
	('silent', 'd5133d9fd09908a428dd46d1292e7694a7689c35081a018737df2f7d1d417185', '2026-12-31 00:39:43.852+00', NULL, NULL),
	('revoked', NULL, '2026-12-31 00:39:43.907+00', NULL, NULL),
	('east', '2f6b7d491c538aba4a6407d3e3681a3022415372fea1c4ae4d11d23cc46fb38f', '2026-12-31 00:39:43.68+00', '2026-12-31 00:39:43.993+00', '{"price":1,"berth":{"kinds":["payload","batch/v1/Job"],"nodes":[{"count":2,"capacity":{"cpu":"64","pods":"110","nvidia.com/gpu":"4"},"bookings":[]}]}}'),
	('west', 'e316e91e6e5f094297a969916b7bb5e563eafe141aea93596afcb42139950209', '2026-12-31 00:39:43.783+00', '2026-12-31 00:39:44.025+00', '{"price":2,"berth":{"kinds":["payload","batch/v1/Job"],"nodes":[{"count":2,"capacity":{"cpu":"64","pods":"110","nvidia.com/gpu":"8"},"bookings":[]}]}}');

INSERT INTO berth_hub.contents VALUES
	('fd770b71-84c2-4d47-8cd4-6049d289727f', '{"attributes":{"hours":2},"shapes":[{"name":"one","roles":[{"count":1,"role":{"requests":{"nvidia.com/gpu":8,"pods":1},"perpetual":false,"nodeRules":{"required":[],"reach":[]}},"labels":{},"units":{}}],"topology":{},"pools":{},"require":{}}],"timeLimitMs":3600000,"selection":[{"algorithm":"constraint","minimize":"state.price * job.hours"}]}', '{"payload":"run succeeded","shapes":[{"name":"one","roles":[{"count":1,"requests":{"nvidia.com/gpu":"8"}}]}]}'),
	('5309d94c-f054-48e7-8225-bf21fb3d40ef', '{"attributes":{"hours":2},"shapes":[{"name":"one","roles":[{"count":1,"role":{"requests":{"nvidia.com/gpu":1,"pods":1},"perpetual":false,"nodeRules":{"required":[],"reach":[]}},"labels":{},"units":{}}],"topology":{},"pools":{},"require":{}}],"timeLimitMs":3600000,"selection":[{"algorithm":"constraint","minimize":"state.price * job.hours"}]}', '{"payload":"run failed","shapes":[{"name":"one","roles":[{"count":1,"requests":{"nvidia.com/gpu":"1"}}]}]}'),
	('23617574-f598-4a19-b712-6c2f021c1bfc', '{"attributes":{"hours":2},"shapes":[{"name":"one","roles":[{"count":1,"role":{"requests":{"nvidia.com/gpu":1,"pods":1},"perpetual":false,"nodeRules":{"required":[],"reach":[]}},"labels":{},"units":{}}],"topology":{},"pools":{},"require":{}}],"timeLimitMs":3600000,"selection":[{"algorithm":"constraint","minimize":"state.price * job.hours"}]}', '{"payload":"run cancelled","shapes":[{"name":"one","roles":[{"count":1,"requests":{"nvidia.com/gpu":"1"}}]}]}'),
	('d3990c3b-072b-43b8-9611-4433318c74e1', '{"attributes":{"hours":2},"shapes":[{"name":"one","roles":[{"count":1,"role":{"requests":{"nvidia.com/gpu":1,"pods":1},"perpetual":false,"nodeRules":{"required":[],"reach":[]}},"labels":{},"units":{}}],"topology":{},"pools":{},"require":{}}],"timeLimitMs":3600000,"selection":[{"algorithm":"constraint","minimize":"state.price * job.hours"}]}', '{"payload":"run running","shapes":[{"name":"one","roles":[{"count":1,"requests":{"nvidia.com/gpu":"1"}}]}]}'),
	('4e402e90-c98c-448d-bfa3-a3fde9e18d36', '{"attributes":{"hours":2},"shapes":[{"name":"one","roles":[{"count":1,"role":{"requests":{"nvidia.com/gpu":8,"pods":1},"perpetual":false,"nodeRules":{"required":[],"reach":[]}},"labels":{},"units":{}}],"topology":{},"pools":{},"require":{}}],"timeLimitMs":3600000,"selection":[{"algorithm":"constraint","minimize":"state.price * job.hours"}]}', '{"payload":"run queued","shapes":[{"name":"one","roles":[{"count":1,"requests":{"nvidia.com/gpu":"8"}}]}]}'),
	('999270e8-e19f-4c0c-93b9-d949a82d7e36', '{"attributes":{"hours":2},"shapes":[{"name":"one","roles":[{"count":1,"role":{"requests":{"nvidia.com/gpu":8,"pods":1},"perpetual":false,"nodeRules":{"required":[],"reach":[]}},"labels":{},"units":{}}],"topology":{},"pools":{},"require":{}}],"timeLimitMs":3600000,"selection":[{"algorithm":"constraint","minimize":"state.price * job.hours"}]}', '{"payload":"run cancelling","shapes":[{"name":"one","roles":[{"count":1,"requests":{"nvidia.com/gpu":"8"}}]}]}'),
	('683b4835-121b-46d9-9ed8-e59aec468aba', '{"attributes":{"hours":2},"shapes":[{"name":"one","roles":[{"count":1,"role":{"requests":{"nvidia.com/gpu":8,"pods":1},"perpetual":false,"nodeRules":{"required":[],"reach":[]}},"labels":{},"units":{}}],"topology":{},"pools":{},"require":{}}],"timeLimitMs":3600000,"selection":[{"algorithm":"constraint","minimize":"state.price * job.hours"}]}', '{"payload":"run accepted","shapes":[{"name":"one","roles":[{"count":1,"requests":{"nvidia.com/gpu":"8"}}]}]}'),
	('ef03b693-2a74-4979-8aad-e8873dd589c5', '{"attributes":{},"shapes":[{"name":"assigned","roles":[{"count":1,"role":{"requests":{"nvidia.com/gpu":8,"pods":1},"perpetual":false,"nodeRules":{"required":[],"reach":[]}},"labels":{"job-name":"assigned","batch.kubernetes.io/job-name":"assigned","berth.dev/group":"assigned"},"units":{}}],"topology":{},"pools":{},"require":{}}]}', '{"manifest":{"apiVersion":"batch/v1","kind":"Job","metadata":{"name":"assigned"},"spec":{"completionMode":"Indexed","parallelism":1,"completions":1,"backoffLimit":0,"template":{"metadata":{"labels":{"berth.dev/group":"assigned"},"annotations":{}},"spec":{"schedulerName":"berth","restartPolicy":"Never","containers":[{"name":"main","image":"busybox","resources":{"requests":{"nvidia.com/gpu":"8"},"limits":{"nvidia.com/gpu":"8"}}}]}}}},"shapes":[{"name":"assigned","roles":[{"count":1,"requests":{"nvidia.com/gpu":"8"},"labels":{"job-name":"assigned","batch.kubernetes.io/job-name":"assigned","berth.dev/group":"assigned"},"hostPorts":[],"restartPolicy":"Never"}],"groupResources":{},"require":{}}]}'),
	('15703cfd-0ae9-4e3e-8231-5d33fc40e1c3', '{"attributes":{},"shapes":[{"name":"one","roles":[{"count":1,"role":{"requests":{"nvidia.com/gpu":16,"pods":1},"perpetual":false,"nodeRules":{"required":[],"reach":[]}},"labels":{},"units":{}}],"topology":{},"pools":{},"require":{}}]}', '{"payload":"run waiting","shapes":[{"name":"one","roles":[{"count":1,"requests":{"nvidia.com/gpu":"16"}}]}]}');

INSERT INTO berth_hub.decisions VALUES
	('fd770b71-84c2-4d47-8cd4-6049d289727f', 1, 1, '{"at":"2026-12-31T00:39:44.115Z","cluster":"west","shape":"one","rule":1,"algorithm":"constraint","verdicts":[["west","won",4,null],["east","unfit",null,"Can never fit on the present nodes: needs 1 pod of nvidia.com/gpu=8, and there is room for 0 with nothing running (2 nodes short of nvidia.com/gpu)."],["silent","unavailable",null,"it has never reported"],["revoked","unavailable",null,"its secret is revoked"]]}'),
	('5309d94c-f054-48e7-8225-bf21fb3d40ef', 1, 1, '{"at":"2026-12-31T00:39:44.261Z","cluster":"east","shape":"one","rule":1,"algorithm":"constraint","verdicts":[["east","won",2,null],["west","outranked",4,null],["silent","unavailable",null,"it has never reported"],["revoked","unavailable",null,"its secret is revoked"]]}'),
	('23617574-f598-4a19-b712-6c2f021c1bfc', 1, 1, '{"at":"2026-12-31T00:39:44.321Z","cluster":"east","shape":"one","rule":1,"algorithm":"constraint","verdicts":[["east","won",2,null],["west","outranked",4,null],["silent","unavailable",null,"it has never reported"],["revoked","unavailable",null,"its secret is revoked"]]}'),
	('d3990c3b-072b-43b8-9611-4433318c74e1', 1, 1, '{"at":"2026-12-31T00:39:44.363Z","cluster":"east","shape":"one","rule":1,"algorithm":"constraint","verdicts":[["east","won",2,null],["west","outranked",4,null],["silent","unavailable",null,"it has never reported"],["revoked","unavailable",null,"its secret is revoked"]]}'),
	('d3990c3b-072b-43b8-9611-4433318c74e1', 2, 2, '{"at":"2026-12-31T00:39:44.387Z","cluster":"west","shape":"one","rule":1,"algorithm":"constraint","verdicts":[["west","won",4,null],["east","unavailable",null,"it declined the job"],["silent","unavailable",null,"it has never reported"],["revoked","unavailable",null,"its secret is revoked"]]}'),
	('4e402e90-c98c-448d-bfa3-a3fde9e18d36', 1, 1, '{"at":"2026-12-31T00:39:44.473Z","cluster":"west","shape":"one","rule":1,"algorithm":"constraint","verdicts":[["west","won",4,null],["east","unfit",null,"Can never fit on the present nodes: needs 1 pod of nvidia.com/gpu=8, and there is room for 0 with nothing running (2 nodes short of nvidia.com/gpu)."],["silent","unavailable",null,"it has never reported"],["revoked","unavailable",null,"its secret is revoked"]]}'),
	('999270e8-e19f-4c0c-93b9-d949a82d7e36', 1, 1, '{"at":"2026-12-31T00:39:44.526Z","cluster":"west","shape":"one","rule":1,"algorithm":"constraint","verdicts":[["west","won",4,null],["east","unfit",null,"Can never fit on the present nodes: needs 1 pod of nvidia.com/gpu=8, and there is room for 0 with nothing running (2 nodes short of nvidia.com/gpu)."],["silent","unavailable",null,"it has never reported"],["revoked","unavailable",null,"its secret is revoked"]]}'),
	('683b4835-121b-46d9-9ed8-e59aec468aba', 1, 1, '{"at":"2026-12-31T00:39:44.571Z","cluster":"west","shape":"one","rule":1,"algorithm":"constraint","verdicts":[["west","won",4,null],["east","unfit",null,"Can never fit on the present nodes: needs 1 pod of nvidia.com/gpu=8, and there is room for 0 with nothing running (2 nodes short of nvidia.com/gpu)."],["silent","unavailable",null,"it has never reported"],["revoked","unavailable",null,"its secret is revoked"]]}'),
	('ef03b693-2a74-4979-8aad-e8873dd589c5', 1, 1, '{"at":"2026-12-31T00:39:44.640Z","cluster":"west","shape":"assigned","rule":1,"algorithm":"earliest","verdicts":[["west","won",7200,null],["east","unfit",null,"Can never fit on the present nodes: needs 1 pod of nvidia.com/gpu=8, and there is room for 0 with nothing running (2 nodes short of nvidia.com/gpu)."],["silent","unavailable",null,"it has never reported"],["revoked","unavailable",null,"its secret is revoked"]]}'),
	('15703cfd-0ae9-4e3e-8231-5d33fc40e1c3', 1, 1, '{"at":"2026-12-31T00:39:44.672Z","cluster":null,"shape":null,"rule":null,"algorithm":null,"verdicts":[["east","unfit",null,"Can never fit on the present nodes: needs 1 pod of nvidia.com/gpu=16, and there is room for 0 with nothing running (2 nodes short of nvidia.com/gpu)."],["west","unfit",null,"Can never fit on the present nodes: needs 1 pod of nvidia.com/gpu=16, and there is room for 0 with nothing running (2 nodes short of nvidia.com/gpu)."],["silent","unavailable",null,"it has never reported"],["revoked","unavailable",null,"its secret is revoked"]]}');

INSERT INTO berth_hub.jobs VALUES
	('fd770b71-84c2-4d47-8cd4-6049d289727f', 1, 'vision', 'succeeded', 'payload', 'team', NULL, NULL, 'succeeded', 'west', 'one', NULL, false, 1, '2026-12-31 00:39:44.115+00', '2026-12-31 00:39:44.238+00'),
	('5309d94c-f054-48e7-8225-bf21fb3d40ef', 2, 'vision', 'failed', 'payload', 'team', NULL, NULL, 'failed', 'east', 'one', 'It broke.', false, 1, '2026-12-31 00:39:44.261+00', '2026-12-31 00:39:44.311+00'),
	('23617574-f598-4a19-b712-6c2f021c1bfc', 3, 'vision', 'cancelled', 'payload', 'team', NULL, NULL, 'cancelled', NULL, NULL, NULL, false, 1, '2026-12-31 00:39:44.321+00', '2026-12-31 00:39:44.342+00'),
	('d3990c3b-072b-43b8-9611-4433318c74e1', 4, 'vision', 'running', 'payload', 'team', NULL, NULL, 'running', 'west', 'one', NULL, false, 2, '2026-12-31 00:39:44.363+00', '2026-12-31 00:39:44.448+00'),
	('4e402e90-c98c-448d-bfa3-a3fde9e18d36', 5, 'vision', 'queued', 'payload', 'team', NULL, NULL, 'queued', 'west', 'one', NULL, false, 1, '2026-12-31 00:39:44.473+00', '2026-12-31 00:39:44.515+00'),
	('999270e8-e19f-4c0c-93b9-d949a82d7e36', 6, 'vision', 'cancelling', 'payload', 'team', NULL, NULL, 'running', 'west', 'one', NULL, true, 1, '2026-12-31 00:39:44.526+00', '2026-12-31 00:39:44.566+00'),
	('683b4835-121b-46d9-9ed8-e59aec468aba', 7, 'vision', 'accepted', 'payload', 'team', NULL, NULL, 'accepted', 'west', 'one', NULL, false, 1, '2026-12-31 00:39:44.571+00', '2026-12-31 00:39:44.587+00'),
	('ef03b693-2a74-4979-8aad-e8873dd589c5', 8, 'physics', 'assigned', 'batch/v1/Job', NULL, NULL, NULL, 'assigned', 'west', 'assigned', NULL, false, 1, '2026-12-31 00:39:44.64+00', '2026-12-31 00:39:44.64+00'),
	('15703cfd-0ae9-4e3e-8231-5d33fc40e1c3', 9, 'vision', 'waiting', 'payload', 'team', 'team/once', 'eec4133d7160f775a57d9b9d4965662e99cc26f417219e455580d95b6e3f38bb', 'waiting', NULL, NULL, 'No cluster can take it now (2 clusters: it could never run there; silent: it has never reported; revoked: its secret is revoked).', false, 1, '2026-12-31 00:39:44.672+00', '2026-12-31 00:39:44.672+00');

INSERT INTO berth_hub.migrations VALUES
	(1);

INSERT INTO berth_hub.tenure VALUES
	(true, '9e8d67a2-725b-49a4-bfe5-ecf807753111', 1, 9);

INSERT INTO berth_hub.tokens VALUES
	('team', '16b950e16ae5569b7b10e4e95b65935763bfbc99aabd45e4ae77b0f1d880f884', '{vision}', '2026-12-31 00:39:43.967+00');

ALTER TABLE ONLY berth_hub.clusters
    ADD CONSTRAINT clusters_pkey PRIMARY KEY (name);

ALTER TABLE ONLY berth_hub.contents
    ADD CONSTRAINT contents_pkey PRIMARY KEY (job_id);

ALTER TABLE ONLY berth_hub.decisions
    ADD CONSTRAINT decisions_pkey PRIMARY KEY (job_id, slot);

ALTER TABLE ONLY berth_hub.jobs
    ADD CONSTRAINT jobs_key_key UNIQUE (key);

ALTER TABLE ONLY berth_hub.jobs
    ADD CONSTRAINT jobs_pkey PRIMARY KEY (id);

ALTER TABLE ONLY berth_hub.jobs
    ADD CONSTRAINT jobs_sequence_key UNIQUE (sequence);

ALTER TABLE ONLY berth_hub.migrations
    ADD CONSTRAINT migrations_pkey PRIMARY KEY (version);

ALTER TABLE ONLY berth_hub.tenure
    ADD CONSTRAINT tenure_pkey PRIMARY KEY (only_row);

ALTER TABLE ONLY berth_hub.tokens
    ADD CONSTRAINT tokens_pkey PRIMARY KEY (name);

CREATE INDEX jobs_submitter_sequence_idx ON berth_hub.jobs USING btree (submitter, sequence) WHERE (submitter IS NOT NULL);

ALTER TABLE ONLY berth_hub.contents
    ADD CONSTRAINT contents_job_id_fkey FOREIGN KEY (job_id) REFERENCES berth_hub.jobs(id) ON DELETE CASCADE;

ALTER TABLE ONLY berth_hub.decisions
    ADD CONSTRAINT decisions_job_id_fkey FOREIGN KEY (job_id) REFERENCES berth_hub.jobs(id) ON DELETE CASCADE;
