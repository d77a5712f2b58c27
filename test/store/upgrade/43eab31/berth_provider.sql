CREATE SCHEMA berth_provider;

CREATE TABLE berth_provider.features (
    name text NOT NULL,
    epoch integer NOT NULL
);

CREATE TABLE berth_provider.leases (
    feature text NOT NULL,
    id text NOT NULL COLLATE pg_catalog."C",
    owner text NOT NULL,
    count integer NOT NULL,
    "group" text NOT NULL,
    state text NOT NULL,
    since timestamp with time zone NOT NULL,
    attributes jsonb NOT NULL,
    CONSTRAINT leases_check CHECK (((count > 0) OR (state = 'closed'::text))),
    CONSTRAINT leases_state_check CHECK ((state = ANY (ARRAY['intended'::text, 'held'::text, 'ending'::text, 'released'::text, 'closed'::text])))
);

CREATE TABLE berth_provider.migrations (
    version integer NOT NULL
);

INSERT INTO berth_provider.features VALUES
	('matlab', 1),
	('benches', 1);

INSERT INTO berth_provider.leases VALUES
	('matlab', '46496785-5bf5-42e2-ac09-72ae385d7d37-myau66aw-0', 'east', 2, 'vision/train', 'closed', '2026-12-31 00:39:28.101+00', '{}'),
	('matlab', 'b5a4f806-f63d-44dd-8e47-4aa792d3199c-myau6m2s-1', 'east', 2, 'vision/train', 'held', '2026-12-31 00:39:28.401+00', '{}'),
	('benches', '640c8670-a5d9-4253-9b29-8a492f47f899-myau6n0m-3', 'east', 1, 'physics/bare', 'held', '2026-12-31 00:39:29.764+00', '{"for": "physics/bare"}');

INSERT INTO berth_provider.migrations VALUES
	(1);

ALTER TABLE ONLY berth_provider.features
    ADD CONSTRAINT features_pkey PRIMARY KEY (name);

ALTER TABLE ONLY berth_provider.leases
    ADD CONSTRAINT leases_pkey PRIMARY KEY (feature, id);

ALTER TABLE ONLY berth_provider.migrations
    ADD CONSTRAINT migrations_pkey PRIMARY KEY (version);

CREATE INDEX leases_feature_state_since_idx ON berth_provider.leases USING btree (feature, state, since);

ALTER TABLE ONLY berth_provider.leases
    ADD CONSTRAINT leases_feature_fkey FOREIGN KEY (feature) REFERENCES berth_provider.features(name);
