export default `
  alter table berth.groups add column bad_nodes text[] not null default '{}';

  -- No foreign key: a lease must outlive its group for as long as its provider cannot be reached.
  create table berth.leases (
    id         text collate "C" primary key,
    pool       text not null,
    count      integer not null check (count > 0),
    group_id   bigint not null,
    attempt    integer not null,
    namespace  text not null,
    state      text not null check (state in ('intended', 'held', 'ending')),
    attributes jsonb not null
  );
`;
