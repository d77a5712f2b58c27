update berth.groups
set tenant = 'lab', suspended_by = 'alice', shielded_until = '2027-01-15 12:01:00+00', consumed = '{"cpu": 60000}'
where id = 2;

insert into berth.usage values ('lab', '{"cpu": 60000}', '2027-01-15 12:00:00+00');

insert into berth.orders values
  ('pause', 'alice', '2027-01-15 12:00:00+00', null, null, null, null, null),
  ('m', 'bob', '2027-01-15 12:01:00+00', '[{"key": "rack", "operator": "In", "values": ["r1"]}]',
   '2027-01-15 12:01:00+00', '2027-01-15 12:16:00+00', null, null);
