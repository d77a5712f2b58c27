update berth.groups set bad_nodes = '{gpu-9}' where id = 2;

insert into berth.leases values ('l', 'matlab', 1, 2, 1, 'vision', 'held', '{"server": "a"}');
