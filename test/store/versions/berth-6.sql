-- A leader whose term has run out.
update berth.leadership
set holder = '00000000-0000-4000-8000-000000000001', seat = 'berth-0', url = 'http://127.0.0.1:8080',
    certificates = '{}', expires_at = '2001-01-01 00:00:00+00';

insert into berth.pools values ('matlab', 'matlab', '{}', '{"url": "http://127.0.0.1:9090", "timeout": 30000}');
