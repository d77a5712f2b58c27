export default `
  alter table berth.leadership add column watched_until timestamptz;

  alter table berth.groups rename column owners to workloads;
  alter table berth.groups
    add column prediction   jsonb,
    add column reserved_at  timestamptz,
    add column preemptible  boolean,
    add column waits_until  timestamptz,
    add column lost_at      timestamptz,
    add column last_exit    jsonb,
    add column avoided      text[] not null default '{}',
    add column backoff      jsonb,
    add column claimed      jsonb,
    add column repairs      jsonb,
    add column stages       jsonb,
    add column progress     jsonb,
    add column daily        jsonb,
    add column after        jsonb,
    add column submitter    text,
    add column nodes        text[],
    add column notice_until timestamptz,
    add column limit_changes jsonb,
    drop constraint known_outcome,
    add constraint known_outcome check (outcome in (
      'Succeeded', 'Failed', 'TimeLimit', 'NotReleased', 'DependencyFailed', 'Cancelled', 'Deleted', 'Abandoned')),
    drop constraint outcome_decides_state,
    add constraint outcome_decides_state
      check (ended_at is null or (state = 'cancelled') = (outcome in ('Cancelled', 'Deleted', 'Abandoned')));

  -- The cluster tells the rest of a workload that still exists. One that has finished may have been deleted.
  update berth.groups set workloads = (
    select coalesce(jsonb_object_agg(key, jsonb_build_object('uid', value->'uid') || case
      when value ? 'done' and value ? 'size' then jsonb_build_object(
        'outcome', 'Succeeded',
        'podSets', jsonb_build_array(
          jsonb_build_object('name', 'main', 'count', value->'size', 'spent', value->'size', 'waves', false)))
      else '{}' end), '{}')
    from jsonb_each(workloads))
  where ended_at is null;
  update berth.groups set waits_until = now() + interval '15 minutes' where state = 'provisional' and attempt > 1;
  update berth.groups
  set last_exit = jsonb_build_object('at', floor(extract(epoch from now()) * 1000), 'outcome', 'Succeeded')
  where ended_at is null and standby is not null and succeeded > 0;

  alter table berth.members rename column dismissed to stopping;
  alter table berth.members
    add column ordinal  bigint not null default 0,
    add column optional boolean not null default false,
    add column deadline timestamptz,
    add column devices  jsonb,
    add column usage    jsonb,
    add column blind_ms bigint,
    add column pulling  boolean,
    add column gone_by  timestamptz,
    add column refusal  jsonb,
    add column stated_limit_ms bigint;

  alter table berth.leases
    add column users text[],
    add column since timestamptz not null default now(),
    alter column group_id drop not null,
    alter column attempt drop not null,
    add constraint group_unless_ending check (state = 'ending' or num_nulls(group_id, attempt) = 0);
  update berth.leases set since = started_at from berth.groups where groups.id = group_id and started_at is not null;

  alter table berth.holds rename to reservations;
  alter index berth.holds_pkey rename to reservations_pkey;
  alter table berth.reservations add column cause text, add column assumed boolean, add column hold jsonb;
  update berth.reservations set
    cause = case when group_id is null then 'hold' else 'podSet' end,
    assumed = time_limit_ms is null,
    hold = jsonb_strip_nulls(jsonb_build_object(
      'shape', shape, 'topology', topology, 'timeLimitMs', time_limit_ms, 'borrows', borrows, 'claimedPods', claimed_pods));
  alter table berth.reservations
    drop column shape,
    drop column topology,
    drop column time_limit_ms,
    drop column borrows,
    drop column claimed_pods,
    alter column cause set not null,
    alter column assumed set not null,
    -- Null stands for never.
    alter column expires_at drop not null,
    alter column until drop not null,
    add constraint known_cause check (cause in ('line', 'standby', 'preemption', 'quota', 'replacement', 'podSet', 'spare', 'hold')),
    add constraint group_unless_hold check ((cause = 'hold') = (group_id is null)),
    add constraint terms_if_claimed check ((cause in ('podSet', 'hold')) = (hold is not null));

  alter table berth.usage add column spent jsonb;

  create table berth.figures (
    pool    text collate "C" primary key,
    total   bigint not null,
    in_use  bigint not null,
    at      timestamptz not null,
    outside bigint not null,
    seen    jsonb not null
  );

  create table berth.sightings (
    id        text collate "C" primary key,
    pool      text not null,
    namespace text not null,
    wait_ms   bigint not null,
    length    bigint,
    at        timestamptz not null,
    until     timestamptz not null
  );

  create table berth.exclusions (
    node  text collate "C" primary key,
    until timestamptz not null
  );

  create table berth.past_pods (
    group_id bigint not null references berth.groups on delete cascade,
    names    text not null
  );
  create index past_pods_by_group on berth.past_pods (group_id);

  create table berth.search (
    group_id  bigint not null,
    ended_at  timestamptz not null,
    namespace text not null,
    words     text not null
  );
  insert into berth.search
  select id, ended_at, namespace, lower(concat_ws(' ',
    'run:' || id, namespace || '/' || name, (select string_agg(key, ' ') from jsonb_object_keys(workloads) as key),
    state, outcome, tenant, (select string_agg(event || ' ' || message, ' ') from berth.history where group_id = groups.id)))
  from berth.groups where ended_at is not null order by ended_at, id;
  alter table berth.search
    add primary key (group_id),
    add foreign key (group_id) references berth.groups on delete cascade;
  create index search_by_end on berth.search (ended_at, group_id);
`;
