export default `
  alter table berth.leadership
    add column holder       uuid,
    add column seat         text,
    add column url          text,
    add column certificates text[],
    add column expires_at   timestamptz,
    add constraint holder_is_whole check (num_nulls(holder, seat, url, certificates, expires_at) in (0, 5));

  create table berth.pools (
    name       text collate "C" primary key,
    type       text not null,
    attributes jsonb not null,
    provider   jsonb
  );
`;
