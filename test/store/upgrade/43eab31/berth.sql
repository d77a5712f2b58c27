CREATE SCHEMA berth;

CREATE TABLE berth.groups (
    id bigint NOT NULL,
    namespace text NOT NULL,
    name text NOT NULL,
    lone boolean NOT NULL,
    state text NOT NULL,
    size integer,
    priority integer NOT NULL,
    sequence bigint,
    attempt integer NOT NULL,
    succeeded integer NOT NULL,
    owners jsonb NOT NULL,
    requests jsonb NOT NULL,
    time_limit_ms bigint,
    created_at timestamp with time zone NOT NULL,
    queued_at timestamp with time zone,
    started_at timestamp with time zone,
    ended_at timestamp with time zone,
    outcome text,
    bad_nodes text[] DEFAULT '{}'::text[] NOT NULL,
    standby jsonb,
    tenant text,
    suspended_by text,
    shielded_until timestamp with time zone,
    consumed jsonb DEFAULT '{}'::jsonb NOT NULL,
    CONSTRAINT attempts_count_from_one CHECK ((attempt >= 1)),
    CONSTRAINT end_only_when_over CHECK (((state = ANY (ARRAY['finished'::text, 'cancelled'::text])) = (ended_at IS NOT NULL))),
    CONSTRAINT known_outcome CHECK ((outcome = ANY (ARRAY['Succeeded'::text, 'Failed'::text, 'TimeLimit'::text, 'NotReleased'::text, 'Deleted'::text, 'Abandoned'::text]))),
    CONSTRAINT known_state CHECK ((state = ANY (ARRAY['provisional'::text, 'queued'::text, 'starting'::text, 'standby'::text, 'running'::text, 'finished'::text, 'cancelled'::text]))),
    CONSTRAINT outcome_decides_state CHECK (((ended_at IS NULL) OR ((state = 'cancelled'::text) = (outcome = ANY (ARRAY['Deleted'::text, 'Abandoned'::text]))))),
    CONSTRAINT over_has_outcome CHECK (((ended_at IS NULL) OR (outcome IS NOT NULL))),
    CONSTRAINT standby_has_start CHECK (((state <> 'standby'::text) OR ((started_at IS NOT NULL) AND (standby IS NOT NULL)))),
    CONSTRAINT started_has_start CHECK (((state <> ALL (ARRAY['starting'::text, 'running'::text])) OR (started_at IS NOT NULL)))
);

CREATE TABLE berth.history (
    group_id bigint NOT NULL,
    id bigint NOT NULL,
    at timestamp with time zone NOT NULL,
    event text NOT NULL,
    message text NOT NULL
);

ALTER TABLE berth.history ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME berth.history_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE TABLE berth.holds (
    id text NOT NULL COLLATE pg_catalog."C",
    namespace text NOT NULL,
    shape text NOT NULL,
    topology jsonb NOT NULL,
    slots json NOT NULL,
    start_at timestamp with time zone NOT NULL,
    expires_at timestamp with time zone NOT NULL,
    until timestamp with time zone NOT NULL,
    time_limit_ms bigint,
    borrows boolean NOT NULL,
    claimed_pods integer NOT NULL,
    group_id bigint,
    CONSTRAINT booked_past_expiry CHECK ((until >= expires_at))
);

CREATE TABLE berth.leadership (
    only_row boolean DEFAULT true NOT NULL,
    epoch bigint DEFAULT 0 NOT NULL,
    last_id bigint DEFAULT 0 NOT NULL,
    last_sequence bigint DEFAULT 0 NOT NULL,
    holder uuid,
    seat text,
    url text,
    certificates text[],
    expires_at timestamp with time zone,
    CONSTRAINT holder_is_whole CHECK ((num_nulls(holder, seat, url, certificates, expires_at) = ANY (ARRAY[0, 5]))),
    CONSTRAINT leadership_only_row_check CHECK (only_row)
);

CREATE TABLE berth.leases (
    id text NOT NULL COLLATE pg_catalog."C",
    pool text NOT NULL,
    count integer NOT NULL,
    group_id bigint NOT NULL,
    attempt integer NOT NULL,
    namespace text NOT NULL,
    state text NOT NULL,
    attributes jsonb NOT NULL,
    CONSTRAINT leases_count_check CHECK ((count > 0)),
    CONSTRAINT leases_state_check CHECK ((state = ANY (ARRAY['intended'::text, 'held'::text, 'ending'::text])))
);

CREATE TABLE berth.members (
    uid text NOT NULL COLLATE pg_catalog."C",
    group_id bigint NOT NULL,
    node text,
    dismissed boolean NOT NULL
);

CREATE TABLE berth.migrations (
    version integer NOT NULL
);

CREATE TABLE berth.orders (
    id text NOT NULL COLLATE pg_catalog."C",
    given_by text NOT NULL,
    given_at timestamp with time zone NOT NULL,
    nodes jsonb,
    start_at timestamp with time zone,
    end_at timestamp with time zone,
    ended_by text,
    ended_at timestamp with time zone,
    CONSTRAINT window_is_whole CHECK ((num_nulls(nodes, start_at, end_at) = ANY (ARRAY[0, 3])))
);

CREATE TABLE berth.pools (
    name text NOT NULL COLLATE pg_catalog."C",
    type text NOT NULL,
    attributes jsonb NOT NULL,
    provider jsonb
);

CREATE TABLE berth.usage (
    tenant text NOT NULL COLLATE pg_catalog."C",
    used jsonb NOT NULL,
    at timestamp with time zone NOT NULL
);

INSERT INTO berth.groups VALUES
	(1, 'physics', 'sweep', false, 'running', 2, 0, 1, 1, 2, '{"Job/sweep": {"uid": "588cccbf-980b-47a8-8d65-094b52d7f31e", "size": 2}}', '{"cpu": 2000, "pods": 2}', 600000, '2026-12-31 00:39:07.16+00', '2026-12-31 00:39:07.18+00', '2026-12-31 00:39:07.18+00', NULL, NULL, '{}', NULL, 'research', NULL, NULL, '{"cpu": 301882, "pods": 301.882}'),
	(8, 'vision', 'train', false, 'running', 2, 0, 8, 1, 0, '{"Job/train": {"uid": "b53d1a04-2656-49ca-a402-326ef3268284", "size": 2}}', '{"pods": 2, "nvidia.com/gpu": 8, "berth.dev/matlab": 2}', 14400000, '2026-12-31 00:39:28.291+00', '2026-12-31 00:39:28.324+00', '2026-12-31 00:39:28.324+00', NULL, NULL, '{}', NULL, 'research', NULL, NULL, '{}'),
	(13, 'physics', 'lone', true, 'running', 1, 0, 13, 1, 0, '{}', '{"cpu": 1000, "pods": 1}', NULL, '2026-12-31 00:39:29.428+00', '2026-12-31 00:39:29.428+00', '2026-12-31 00:39:29.428+00', NULL, NULL, '{}', NULL, 'research', NULL, NULL, '{}'),
	(7, 'students', 'dropped', false, 'cancelled', 1, 0, 6, 1, 0, '{"Job/dropped": {"uid": "2a60b53c-6e5e-44f9-a4e3-de26349f7c70", "size": 1}}', '{"pods": 1, "nvidia.com/gpu": 64}', NULL, '2026-12-31 00:39:07.618+00', '2026-12-31 00:39:07.618+00', NULL, '2026-12-31 00:39:07.861+00', 'Deleted', '{}', NULL, 'students', NULL, NULL, '{}'),
	(9, 'physics', 'pair', false, 'running', 3, 0, 9, 1, 0, '{"Job/pair-lead": {"uid": "fc374893-a4e2-4c9c-b8dd-687dcff21afb", "size": 1}, "Job/pair-rest": {"uid": "736cb22c-2903-4dac-9dc9-d67d0bcef4b6", "size": 2}}', '{"cpu": 3000, "pods": 3, "berth.dev/ansys": 2}', 21600000, '2026-12-31 00:39:28.64+00', '2026-12-31 00:39:28.669+00', '2026-12-31 00:39:28.669+00', NULL, NULL, '{}', NULL, 'research', NULL, NULL, '{}'),
	(4, 'physics', 'broken', false, 'finished', 1, 0, 4, 1, 0, '{"Job/broken": {"uid": "47ef8b3d-6ad7-4e9b-bf89-7abb7c0d9f18", "size": 1}}', '{"cpu": 1000, "pods": 1}', NULL, '2026-12-31 00:39:07.579+00', '2026-12-31 00:39:07.579+00', '2026-12-31 00:39:07.579+00', '2026-12-31 00:39:17.765+00', 'Failed', '{}', NULL, 'research', NULL, NULL, '{"cpu": 10765, "pods": 10.765}'),
	(6, 'students', 'overrun', false, 'finished', 1, 0, 5, 1, 0, '{"Job/overrun": {"uid": "c22a670b-59f4-475c-abae-fd597b3a0e87", "size": 1}}', '{"pods": 1, "nvidia.com/gpu": 1}', 12000, '2026-12-31 00:39:07.618+00', '2026-12-31 00:39:07.618+00', '2026-12-31 00:39:07.618+00', '2026-12-31 00:39:19.661+00', 'TimeLimit', '{}', NULL, 'students', NULL, NULL, '{"pods": 12.661, "nvidia.com/gpu": 12.661}'),
	(3, 'vision', 'done', false, 'finished', 1, 0, 3, 1, 1, '{"Job/done": {"uid": "ca113160-32b1-44a0-ae96-ff91abf20694", "done": true, "size": 1}}', '{"pods": 1, "nvidia.com/gpu": 2}', 3600000, '2026-12-31 00:39:07.552+00', '2026-12-31 00:39:07.552+00', '2026-12-31 00:39:07.552+00', '2026-12-31 00:39:22.612+00', 'Succeeded', '{}', NULL, 'research', NULL, NULL, '{"pods": 15.612, "nvidia.com/gpu": 31.224}'),
	(12, 'vision', 'shards', false, 'running', 2, 0, 12, 1, 0, '{"StatefulSet/shards": {"uid": "01c07c0e-a205-4466-962f-c5b6a3842a00", "size": 2}}', '{"cpu": 2000, "pods": 2}', NULL, '2026-12-31 00:39:29.185+00', '2026-12-31 00:39:29.428+00', '2026-12-31 00:39:29.428+00', NULL, NULL, '{}', NULL, 'research', NULL, NULL, '{}'),
	(5, 'vision', 'train', false, 'finished', 2, 0, 7, 1, 2, '{"Job/train": {"uid": "8fa2d809-11dd-4827-af02-ce8008b9897b", "done": true, "size": 2}}', '{"pods": 2, "nvidia.com/gpu": 8, "berth.dev/matlab": 2}', 3600000, '2026-12-31 00:39:07.618+00', '2026-12-31 00:39:07.766+00', '2026-12-31 00:39:07.88+00', '2026-12-31 00:39:28.03+00', 'Succeeded', '{}', NULL, 'research', NULL, NULL, '{"pods": 42.045, "nvidia.com/gpu": 168.18, "berth.dev/matlab": 40.3}'),
	(2, 'physics', 'relay', false, 'finished', 1, 0, 2, 1, 1, '{"Job/relay": {"uid": "e37dfa5b-e1cf-43ff-822c-9930eb3d8da0", "done": true, "size": 1}}', '{"cpu": 1000, "pods": 1}', 3600000, '2026-12-31 00:39:07.313+00', '2026-12-31 00:39:07.313+00', '2026-12-31 00:39:07.313+00', '2026-12-31 00:39:44.923+00', 'Succeeded', '{}', NULL, 'research', NULL, NULL, '{"cpu": 37923, "pods": 37.923}'),
	(18, 'vision', 'set', false, 'running', 3, 0, 17, 1, 0, '{"Job/set-driver-0": {"uid": "2ea449b3-48a0-4c40-a46a-4ceefb997d29", "size": 1}, "Job/set-workers-0": {"uid": "bb5c55bb-122f-4752-a9e4-395e4bd9fb39", "size": 2}}', '{"cpu": 3000, "pods": 3}', NULL, '2026-12-31 00:39:29.512+00', '2026-12-31 00:39:29.657+00', '2026-12-31 00:39:29.657+00', NULL, NULL, '{}', NULL, 'research', NULL, NULL, '{}'),
	(14, 'physics', 'short', false, 'provisional', 3, 0, NULL, 1, 0, '{}', '{"cpu": 1000, "pods": 1}', NULL, '2026-12-31 00:39:29.428+00', NULL, NULL, NULL, NULL, '{}', NULL, NULL, NULL, NULL, '{}'),
	(11, 'vision', 'web', false, 'running', 2, 0, 10, 1, 0, '{"ReplicaSet/web-8567674dbd": {"uid": "f081f937-058a-47fd-8a55-54eaffe8af5f", "size": 2}}', '{"cpu": 2000, "pods": 2}', NULL, '2026-12-31 00:39:29.151+00', '2026-12-31 00:39:29.16+00', '2026-12-31 00:39:29.16+00', NULL, NULL, '{}', NULL, 'research', NULL, NULL, '{}'),
	(20, 'physics', 'released', false, 'running', 2, 0, 19, 1, 0, '{"Job/released": {"uid": "fcd2337e-4217-45e5-ac22-37f71348ac0c", "size": 2}}', '{"cpu": 2250, "pods": 2, "berth.dev/qpu": 1}', 7200000, '2026-12-31 00:39:30.117+00', '2026-12-31 00:39:30.131+00', '2026-12-31 00:39:30.437+00', NULL, NULL, '{}', '{"since": 1798677570131, "units": {"qpu": 1}, "joined": true, "release": {"at": 1798677570437, "id": "task-1", "ids": ["task-1"], "resultUri": "s3://results/task-1"}, "bookedMs": 0, "producer": {"uid": "20860e7b-1db2-4578-9427-d4074e326ad1", "owner": "fcd2337e-4217-45e5-ac22-37f71348ac0c"}}', 'research', NULL, NULL, '{}'),
	(17, 'physics', 'nightly', false, 'running', 2, 0, 16, 1, 0, '{"Job/nightly-1": {"uid": "18e3c990-bc9f-4634-b45f-f91fe9029d97", "size": 2}}', '{"cpu": 2000, "pods": 2}', 10800000, '2026-12-31 00:39:29.443+00', '2026-12-31 00:39:29.443+00', '2026-12-31 00:39:29.443+00', NULL, NULL, '{}', NULL, 'research', NULL, NULL, '{}'),
	(15, 'physics', 'loose-0-ggwdq', true, 'running', 1, 0, 14, 1, 0, '{"Job/loose": {"uid": "853f3f51-fad9-4f2a-9894-207ad6d3f7b2"}}', '{"cpu": 1000, "pods": 1}', NULL, '2026-12-31 00:39:29.443+00', '2026-12-31 00:39:29.443+00', '2026-12-31 00:39:29.443+00', NULL, NULL, '{}', NULL, 'research', NULL, NULL, '{}'),
	(16, 'physics', 'loose-1-z5qrt', true, 'running', 1, 0, 15, 1, 0, '{"Job/loose": {"uid": "853f3f51-fad9-4f2a-9894-207ad6d3f7b2"}}', '{"cpu": 1000, "pods": 1}', NULL, '2026-12-31 00:39:29.443+00', '2026-12-31 00:39:29.443+00', '2026-12-31 00:39:29.443+00', NULL, NULL, '{}', NULL, 'research', NULL, NULL, '{}'),
	(10, 'physics', 'bare', false, 'running', 2, 0, 11, 1, 0, '{}', '{"cpu": 2000, "pods": 2, "berth.dev/bench": 1}', NULL, '2026-12-31 00:39:29.121+00', '2026-12-31 00:39:29.201+00', '2026-12-31 00:39:29.542+00', NULL, NULL, '{}', NULL, 'research', NULL, NULL, '{}'),
	(19, 'physics', 'spark', false, 'running', 1, 0, 18, 1, 0, '{}', '{"cpu": 1000, "pods": 1}', NULL, '2026-12-31 00:39:29.912+00', '2026-12-31 00:39:29.912+00', '2026-12-31 00:39:29.912+00', NULL, NULL, '{}', NULL, 'research', NULL, NULL, '{}'),
	(29, 'physics', 'paused', false, 'queued', 1, 0, 29, 1, 0, '{"Job/paused": {"uid": "a2f55c42-83e6-46d4-8509-993e73cf1d0d", "size": 1}}', '{"cpu": 1000, "pods": 1}', NULL, '2026-12-31 00:39:39.887+00', '2026-12-31 00:39:39.887+00', NULL, NULL, NULL, '{}', NULL, 'research', 'anonymous', NULL, '{}'),
	(22, 'vision', 'claimant', false, 'running', 1, 0, 21, 1, 0, '{"Job/claimant": {"uid": "c553b8ac-5a84-49a7-861d-746a3f6a45ce", "size": 1}}', '{"pods": 1, "nvidia.com/gpu": 2}', 28800000, '2026-12-31 00:39:30.593+00', '2026-12-31 00:39:30.593+00', '2026-12-31 00:39:30.593+00', NULL, NULL, '{}', NULL, 'research', NULL, '2026-12-31 09:39:30.559+00', '{}'),
	(30, 'physics', 'relay', false, 'running', 1, 0, 30, 1, 0, '{"Job/relay": {"uid": "e37dfa5b-e1cf-43ff-822c-9930eb3d8da0", "size": 1}}', '{"cpu": 1000, "pods": 1}', 3600000, '2026-12-31 00:39:45.927+00', '2026-12-31 00:39:45.927+00', '2026-12-31 00:39:45.927+00', NULL, NULL, '{}', NULL, 'research', NULL, NULL, '{}'),
	(21, 'physics', 'hybrid', false, 'standby', 2, 0, 20, 1, 0, '{"Job/hybrid": {"uid": "3ccf6e87-f783-42c1-9199-423a9edafe4f", "size": 2}}', '{"cpu": 2250, "pods": 2, "berth.dev/qpu": 1}', 7200000, '2026-12-31 00:39:30.256+00', '2026-12-31 00:39:30.271+00', '2026-12-31 00:39:30.271+00', NULL, NULL, '{}', '{"since": 1798677570271, "units": {"qpu": 1}, "joined": false, "bookedMs": 0, "producer": {"uid": "5c4fcbe9-67a8-4379-83a0-51525dcf5957", "owner": "3ccf6e87-f783-42c1-9199-423a9edafe4f"}}', 'research', NULL, NULL, '{}'),
	(23, 'students', 'victim', false, 'provisional', 2, -10, 22, 2, 0, '{"Job/victim": {"uid": "2f47101d-a628-4981-867d-b26a787694a6", "size": 2}}', '{"pods": 2, "nvidia.com/gpu": 8}', 3600000, '2026-12-31 00:39:30.758+00', '2026-12-31 00:39:30.774+00', NULL, NULL, NULL, '{}', NULL, 'students', NULL, NULL, '{"pods": 18.195999999999998, "nvidia.com/gpu": 72.78399999999999}'),
	(24, 'vision', 'urgent', false, 'running', 1, 1000, 23, 1, 0, '{"Job/urgent": {"uid": "7dec3555-eb7b-4442-8676-6bfb1000362f", "size": 1}}', '{"pods": 1, "nvidia.com/gpu": 8}', 21600000, '2026-12-31 00:39:39.038+00', '2026-12-31 00:39:39.038+00', '2026-12-31 00:39:39.124+00', NULL, NULL, '{}', NULL, 'research', NULL, NULL, '{}'),
	(25, 'physics', 'later', false, 'queued', 2, -10, 24, 1, 0, '{"Job/later": {"uid": "a4418d02-db4e-43ea-a321-dde5fa4c7e24", "size": 2}}', '{"pods": 2, "nvidia.com/gpu": 8}', 3600000, '2026-12-31 00:39:39.291+00', '2026-12-31 00:39:39.305+00', NULL, NULL, NULL, '{}', NULL, 'research', NULL, NULL, '{}'),
	(26, 'vision', 'small', false, 'queued', 1, 0, 25, 1, 0, '{"Job/small": {"uid": "fbd8dcd4-b530-46e5-8689-da2146ab861e", "size": 1}}', '{"pods": 1, "nvidia.com/gpu": 2}', 1800000, '2026-12-31 00:39:39.434+00', '2026-12-31 00:39:39.434+00', NULL, NULL, NULL, '{}', NULL, 'research', NULL, NULL, '{}'),
	(28, 'vision', 'next', false, 'queued', 2, 100, 27, 1, 0, '{"Job/next": {"uid": "1016e886-ad1a-4604-9719-8079a157ac8f", "size": 2}}', '{"pods": 2, "nvidia.com/gpu": 8, "berth.dev/matlab": 2}', 7200000, '2026-12-31 00:39:39.71+00', '2026-12-31 00:39:39.725+00', NULL, NULL, NULL, '{}', NULL, 'research', NULL, NULL, '{}'),
	(27, 'physics', 'topped', false, 'queued', 1, 0, -28, 1, 0, '{"Job/topped": {"uid": "f10243c4-2492-494d-a6da-7fa643d58411", "size": 1}}', '{"pods": 1, "nvidia.com/gpu": 4}', 1800000, '2026-12-31 00:39:39.578+00', '2026-12-31 00:39:39.578+00', NULL, NULL, NULL, '{}', NULL, 'research', NULL, NULL, '{}');

INSERT INTO berth.history OVERRIDING SYSTEM VALUE VALUES
	(1, 1, '2026-12-31 00:39:07.18+00', 'Queued', 'Joined the line with 2 pods.'),
	(1, 2, '2026-12-31 00:39:07.18+00', 'Started', 'Placed 2 pods on cpu-1.'),
	(2, 3, '2026-12-31 00:39:07.313+00', 'Queued', 'Joined the line with 1 pod.'),
	(2, 4, '2026-12-31 00:39:07.313+00', 'Started', 'Placed 1 pod on cpu-1.'),
	(3, 5, '2026-12-31 00:39:07.552+00', 'Queued', 'Joined the line with 1 pod.'),
	(3, 6, '2026-12-31 00:39:07.552+00', 'Started', 'Placed 1 pod on gpu-1.'),
	(4, 7, '2026-12-31 00:39:07.579+00', 'Queued', 'Joined the line with 1 pod.'),
	(4, 8, '2026-12-31 00:39:07.579+00', 'Started', 'Placed 1 pod on cpu-1.'),
	(6, 9, '2026-12-31 00:39:07.618+00', 'Queued', 'Joined the line with 1 pod.'),
	(7, 10, '2026-12-31 00:39:07.618+00', 'Queued', 'Joined the line with 1 pod.'),
	(6, 11, '2026-12-31 00:39:07.618+00', 'Started', 'Placed 1 pod on gpu-1.'),
	(5, 12, '2026-12-31 00:39:07.766+00', 'Queued', 'Joined the line with 2 pods.'),
	(7, 13, '2026-12-31 00:39:07.861+00', 'Cancelled', 'Its pods were deleted.'),
	(5, 14, '2026-12-31 00:39:07.88+00', 'Started', 'Placed 2 pods on 2 nodes, with pool matlab.'),
	(4, 15, '2026-12-31 00:39:17.765+00', 'Finished', 'Its pods have ended, and at least one failed.'),
	(6, 16, '2026-12-31 00:39:19.619+00', 'TimeLimit', 'Passed its time limit of 12s. Its pods are deleted.'),
	(6, 17, '2026-12-31 00:39:19.661+00', 'Finished', 'It was ended at its time limit.'),
	(3, 18, '2026-12-31 00:39:22.612+00', 'Finished', 'All of its pods succeeded.'),
	(5, 19, '2026-12-31 00:39:28.03+00', 'Finished', 'All of its pods succeeded.'),
	(8, 20, '2026-12-31 00:39:28.324+00', 'Queued', 'Joined the line with 2 pods.'),
	(8, 21, '2026-12-31 00:39:28.324+00', 'Started', 'Placed 2 pods on gpu-1, with pool matlab.'),
	(9, 22, '2026-12-31 00:39:28.669+00', 'Queued', 'Joined the line with 3 pods.'),
	(9, 23, '2026-12-31 00:39:28.669+00', 'Started', 'Placed 3 pods on cpu-1, with pool ansys.'),
	(11, 24, '2026-12-31 00:39:29.16+00', 'Queued', 'Joined the line with 2 pods.'),
	(11, 25, '2026-12-31 00:39:29.16+00', 'Started', 'Placed 2 pods on cpu-1.'),
	(10, 26, '2026-12-31 00:39:29.201+00', 'Queued', 'Joined the line with 2 pods.'),
	(12, 27, '2026-12-31 00:39:29.428+00', 'Queued', 'Joined the line with 2 pods.'),
	(13, 28, '2026-12-31 00:39:29.428+00', 'Queued', 'Joined the line with 1 pod.'),
	(12, 29, '2026-12-31 00:39:29.428+00', 'Started', 'Placed 2 pods on cpu-1.'),
	(13, 30, '2026-12-31 00:39:29.428+00', 'Started', 'Placed 1 pod on cpu-1.'),
	(15, 31, '2026-12-31 00:39:29.443+00', 'Queued', 'Joined the line with 1 pod.'),
	(16, 32, '2026-12-31 00:39:29.443+00', 'Queued', 'Joined the line with 1 pod.'),
	(17, 33, '2026-12-31 00:39:29.443+00', 'Queued', 'Joined the line with 2 pods.'),
	(15, 34, '2026-12-31 00:39:29.443+00', 'Started', 'Placed 1 pod on cpu-1.'),
	(16, 35, '2026-12-31 00:39:29.443+00', 'Started', 'Placed 1 pod on cpu-1.'),
	(17, 36, '2026-12-31 00:39:29.443+00', 'Started', 'Placed 2 pods on cpu-1.'),
	(10, 37, '2026-12-31 00:39:29.542+00', 'Started', 'Placed 2 pods on cpu-1, with pool benches.'),
	(18, 38, '2026-12-31 00:39:29.657+00', 'Queued', 'Joined the line with 3 pods.'),
	(18, 39, '2026-12-31 00:39:29.657+00', 'Started', 'Placed 3 pods on cpu-1.'),
	(19, 40, '2026-12-31 00:39:29.912+00', 'Queued', 'Joined the line with 1 pod.'),
	(19, 41, '2026-12-31 00:39:29.912+00', 'Started', 'Placed 1 pod on cpu-1.'),
	(20, 42, '2026-12-31 00:39:30.131+00', 'Queued', 'Joined the line with 2 pods.'),
	(20, 43, '2026-12-31 00:39:30.131+00', 'Started', 'Placed its producer on cpu-2, with pool garnet.'),
	(21, 44, '2026-12-31 00:39:30.271+00', 'Queued', 'Joined the line with 2 pods.'),
	(21, 45, '2026-12-31 00:39:30.271+00', 'Started', 'Placed its producer on cpu-2, with pool garnet.'),
	(20, 46, '2026-12-31 00:39:30.437+00', 'Submitted', 'Its first task is task-1.'),
	(20, 47, '2026-12-31 00:39:30.437+00', 'Released', 'Task task-1 has reached the front.'),
	(20, 48, '2026-12-31 00:39:30.437+00', 'Started', 'Placed 1 consumer on cpu-2.'),
	(22, 49, '2026-12-31 00:39:30.593+00', 'Queued', 'Joined the line with 1 pod.'),
	(22, 50, '2026-12-31 00:39:30.593+00', 'HoldClaimed', 'Claimed hold h-11faf21314e51d50.'),
	(22, 51, '2026-12-31 00:39:30.593+00', 'Started', 'Placed 1 pod on gpu-2.'),
	(23, 52, '2026-12-31 00:39:30.774+00', 'Queued', 'Joined the line with 2 pods.'),
	(23, 53, '2026-12-31 00:39:30.774+00', 'Started', 'Placed 2 pods on gpu-3.'),
	(24, 54, '2026-12-31 00:39:39.038+00', 'Queued', 'Joined the line with 1 pod.'),
	(23, 55, '2026-12-31 00:39:39.038+00', 'Preempted', 'Evicted for a group in another namespace, which has priority 1000. It keeps its place in line.'),
	(24, 56, '2026-12-31 00:39:39.124+00', 'Started', 'Placed 1 pod on gpu-3.'),
	(25, 57, '2026-12-31 00:39:39.305+00', 'Queued', 'Joined the line with 2 pods.'),
	(26, 58, '2026-12-31 00:39:39.434+00', 'Queued', 'Joined the line with 1 pod.'),
	(27, 59, '2026-12-31 00:39:39.578+00', 'Queued', 'Joined the line with 1 pod.'),
	(28, 60, '2026-12-31 00:39:39.725+00', 'Queued', 'Joined the line with 2 pods.'),
	(27, 61, '2026-12-31 00:39:39.825+00', 'Topped', 'anonymous moved it to the front of its priority.'),
	(29, 62, '2026-12-31 00:39:39.887+00', 'Queued', 'Joined the line with 1 pod.'),
	(29, 63, '2026-12-31 00:39:40.011+00', 'Suspended', 'anonymous suspended it. It keeps its place in line.'),
	(2, 64, '2026-12-31 00:39:44.923+00', 'Finished', 'All of its pods succeeded.'),
	(30, 65, '2026-12-31 00:39:45.927+00', 'Queued', 'Joined the line with 1 pod.'),
	(30, 66, '2026-12-31 00:39:45.927+00', 'Started', 'Placed 1 pod on cpu-1.'),
	(21, 67, '2026-12-31 00:41:39.605+00', 'Submitted', 'Its first task is task-2.');

INSERT INTO berth.holds VALUES
	('group-19-1', 'physics', 'minResources', '{}', '[{"role":{"requests":{"cpu":1000,"pods":1},"perpetual":false,"nodeRules":{"tolerations":[{"key":"node.kubernetes.io/not-ready","effect":"NoExecute"},{"key":"node.kubernetes.io/unreachable","effect":"NoExecute"}]}},"labels":{},"nodes":["cpu-1","cpu-1","cpu-1"]}]', '2026-12-31 00:39:29.912+00', '2026-12-31 01:39:29.912+00', '2026-12-31 01:39:29.912+00', NULL, false, 0, 19),
	('h-3bc9ff7e8e78f9ff', 'vision', 'whole', '{}', '[{"role":{"requests":{"nvidia.com/gpu":4,"pods":1},"perpetual":false,"nodeRules":{"required":[],"reach":[]}},"labels":{},"nodes":["gpu-2"]}]', '2026-12-31 00:39:30.524+00', '2026-12-31 01:39:30.524+00', '2026-12-31 09:39:30.524+00', 28800000, false, 0, NULL),
	('h-11faf21314e51d50', 'vision', 'halves', '{}', '[{"role":{"requests":{"nvidia.com/gpu":2,"pods":1},"perpetual":false,"nodeRules":{"required":[],"reach":[]}},"labels":{},"nodes":["gpu-2"]}]', '2026-12-31 00:39:30.559+00', '2026-12-31 01:39:30.559+00', '2026-12-31 09:39:30.559+00', 28800000, false, 1, NULL),
	('h-205a7b9e03818ea2', 'vision', 'tomorrow', '{}', '[{"role":{"requests":{"nvidia.com/gpu":8,"pods":1},"perpetual":false,"nodeRules":{"required":[],"reach":[]}},"labels":{},"nodes":["gpu-1"]}]', '2027-01-01 00:39:30.714+00', '2027-01-01 01:39:30.714+00', '2027-01-01 09:39:30.714+00', 28800000, false, 0, NULL);

INSERT INTO berth.leadership VALUES
	(true, 3, 30, 30, NULL, NULL, NULL, NULL, NULL);

INSERT INTO berth.leases VALUES
	('b5a4f806-f63d-44dd-8e47-4aa792d3199c-myau6m2s-1', 'matlab', 2, 8, 1, 'vision', 'held', '{}'),
	('41e8bff8-0438-4e31-84ae-66832f0c8ea9-myau6mcd-2', 'ansys', 2, 9, 1, 'physics', 'held', '{}'),
	('640c8670-a5d9-4253-9b29-8a492f47f899-myau6n0m-3', 'benches', 1, 10, 1, 'physics', 'held', '{"for": "physics/bare"}'),
	('20860e7b-1db2-4578-9427-d4074e326ad1-myau6ngz-4', 'garnet', 1, 20, 1, 'physics', 'held', '{}'),
	('5c4fcbe9-67a8-4379-83a0-51525dcf5957-myau6nkv-5', 'garnet', 1, 21, 1, 'physics', 'held', '{}');

INSERT INTO berth.members VALUES
	('a4436674-a7be-4ec7-8596-f9c5e6c003b3', 8, 'gpu-1', false),
	('b5a4f806-f63d-44dd-8e47-4aa792d3199c', 8, 'gpu-1', false),
	('455ccf09-710b-40f5-b979-c023435364b4', 9, 'cpu-1', false),
	('41e8bff8-0438-4e31-84ae-66832f0c8ea9', 9, 'cpu-1', false),
	('0b058286-9c50-4f0c-a1ae-1c9be6e02dc6', 9, 'cpu-1', false),
	('e22428c1-12c4-4ae5-994e-ff2d01c6b9b4', 11, 'cpu-1', false),
	('faf9f5c9-0c43-4c41-a034-a15e60a33e1c', 11, 'cpu-1', false),
	('ea95168b-7bb5-47a5-b8be-ad886e042c8f', 12, 'cpu-1', false),
	('a9091142-86d3-4546-b146-6843e40fd99c', 13, 'cpu-1', false),
	('1dd996ea-9817-4ad5-9c49-4a0668b9aa61', 14, NULL, false),
	('68353c71-cac5-4ce8-9065-d4f880dfdbae', 12, 'cpu-1', false),
	('41c9f24c-0586-4746-a96e-82b57ea1b6c6', 15, 'cpu-1', false),
	('142c33a6-102c-4c0d-987f-6d0b0c36c901', 16, 'cpu-1', false),
	('cf43ce88-b819-49e4-949e-7d94d3679088', 17, 'cpu-1', false),
	('c0490615-17c6-46eb-b04e-80404e6fb126', 17, 'cpu-1', false),
	('640c8670-a5d9-4253-9b29-8a492f47f899', 10, 'cpu-1', false),
	('a3af56e2-db6b-400a-a29d-117ac5a3c491', 10, 'cpu-1', false),
	('5c4b0996-2d5f-4704-8f72-eff15488d56b', 18, 'cpu-1', false),
	('cde9ad25-9d45-49eb-9325-5ce1382995b1', 18, 'cpu-1', false),
	('5a30ef63-7f0d-4ab6-884a-26798bd99f1d', 18, 'cpu-1', false),
	('e6e8a66c-1ddd-4545-9b48-5fc1dbe80a9a', 19, 'cpu-1', false),
	('20860e7b-1db2-4578-9427-d4074e326ad1', 20, 'cpu-2', false),
	('1d1579fa-26fa-4fb5-8464-2a19b68edcda', 21, NULL, false),
	('5c4fcbe9-67a8-4379-83a0-51525dcf5957', 21, 'cpu-2', false),
	('31367ee3-8953-4831-8e61-ebd08a04ba6e', 20, 'cpu-2', false),
	('4c327a27-51ae-408c-a876-4b078d426d7b', 22, 'gpu-2', false),
	('8c4ed38a-fd7e-445d-8b06-f545f382db3d', 24, 'gpu-3', false),
	('256dd0c6-2005-40c5-ab5d-2d5f640540f6', 25, NULL, false),
	('951f07b4-7279-4bcd-b0ea-dba448d1c7d4', 25, NULL, false),
	('0095c74a-5ae4-4ae8-bb6a-1c92fe8a396e', 26, NULL, false),
	('b99ff480-85a5-47b2-a990-5af74ac1ebd9', 27, NULL, false),
	('5c796a4f-45be-4788-b808-0071ebf6a4bc', 28, NULL, false),
	('b559f6f5-8e96-474c-a7cd-bd607943fd5a', 28, NULL, false),
	('97add970-f1cc-4a22-b518-f1d0addf62c2', 29, NULL, false),
	('85acb02e-fa67-46c0-8a9c-f46a6a62303a', 30, 'cpu-1', false),
	('d7d07093-27f6-4502-a8af-cce20bb69b11', 1, 'cpu-1', false),
	('c21dd099-bdc4-411c-afa6-5754fb9279fb', 1, 'cpu-1', false);

INSERT INTO berth.migrations VALUES
	(1),
	(2),
	(3),
	(4),
	(5),
	(6);

INSERT INTO berth.orders VALUES
	('a364f147-93b2-4f1a-a6b7-c64d5230da98', 'anonymous', '2026-12-31 00:39:07.435+00', NULL, NULL, NULL, 'anonymous', '2026-12-31 00:39:07.45+00'),
	('m-746e24c4', 'anonymous', '2026-12-31 00:39:07.474+00', '[{"key": "rack", "values": ["r1"], "operator": "In"}]', '2026-12-31 00:39:07.473+00', '2026-12-31 01:39:07.473+00', 'anonymous', '2026-12-31 00:39:07.486+00'),
	('m-16d55bbd', 'anonymous', '2026-12-31 00:39:07.494+00', '[{"key": "rack", "values": ["r2"], "operator": "In"}]', '2026-12-31 00:39:07.494+00', '2027-01-02 00:39:07.494+00', NULL, NULL),
	('88d8af7c-ba3c-4da0-97ca-1f1fe036e998', 'anonymous', '2026-12-31 00:39:39.851+00', NULL, NULL, NULL, 'anonymous', '2026-12-31 00:39:40.031+00');

INSERT INTO berth.pools VALUES
	('garnet', 'qpu', '{"arn": "arn:garnet", "vendor": "braket"}', NULL),
	('ansys', 'ansys', '{}', NULL),
	('matlab', 'matlab', '{}', '{"url": "http://127.0.0.1:9090/matlab", "timeout": 10000, "tokenFile": "east.token"}'),
	('benches', 'bench', '{}', '{"url": "http://127.0.0.1:9090/benches", "timeout": 10000, "tokenFile": "east.token"}');

INSERT INTO berth.usage VALUES
	('students', '{"pods": 28.77397030433658, "nvidia.com/gpu": 78.81229229261626}', '2026-12-31 00:39:39.124+00'),
	('research', '{"cpu": 2800729.523619807, "pods": 3391.2676757809936, "berth.dev/qpu": 196.85823434736193, "nvidia.com/gpu": 2495.0278093236784, "berth.dev/ansys": 199.9197960812389, "berth.dev/bench": 99.08759507254149, "berth.dev/matlab": 241.03932906624337}', '2026-12-31 00:41:08.669+00');

SELECT pg_catalog.setval('berth.history_id_seq', 67, true);

ALTER TABLE ONLY berth.groups
    ADD CONSTRAINT groups_pkey PRIMARY KEY (id);

ALTER TABLE ONLY berth.history
    ADD CONSTRAINT history_pkey PRIMARY KEY (group_id, id);

ALTER TABLE ONLY berth.holds
    ADD CONSTRAINT holds_pkey PRIMARY KEY (id);

ALTER TABLE ONLY berth.leadership
    ADD CONSTRAINT leadership_pkey PRIMARY KEY (only_row);

ALTER TABLE ONLY berth.leases
    ADD CONSTRAINT leases_pkey PRIMARY KEY (id);

ALTER TABLE ONLY berth.members
    ADD CONSTRAINT members_pkey PRIMARY KEY (uid);

ALTER TABLE ONLY berth.migrations
    ADD CONSTRAINT migrations_pkey PRIMARY KEY (version);

ALTER TABLE ONLY berth.orders
    ADD CONSTRAINT orders_pkey PRIMARY KEY (id);

ALTER TABLE ONLY berth.pools
    ADD CONSTRAINT pools_pkey PRIMARY KEY (name);

ALTER TABLE ONLY berth.usage
    ADD CONSTRAINT usage_pkey PRIMARY KEY (tenant);

CREATE INDEX groups_by_end ON berth.groups USING btree (ended_at, id) WHERE (ended_at IS NOT NULL);

CREATE INDEX groups_ended_by_name ON berth.groups USING btree (namespace, name) WHERE (ended_at IS NOT NULL);

CREATE INDEX members_by_group ON berth.members USING btree (group_id);

ALTER TABLE ONLY berth.history
    ADD CONSTRAINT history_group_id_fkey FOREIGN KEY (group_id) REFERENCES berth.groups(id) ON DELETE CASCADE;

ALTER TABLE ONLY berth.members
    ADD CONSTRAINT members_group_id_fkey FOREIGN KEY (group_id) REFERENCES berth.groups(id) ON DELETE CASCADE;
