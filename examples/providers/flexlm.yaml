# berth provider flexlm --config flexlm.yaml --listen 127.0.0.1:9090
program: /opt/flexlm/bin/lmutil
clients:
  - name: cluster-a
    tokenFile: cluster-a.token
features:
  - name: matlab
    server: 27000@lic1.example.com
    feature: MATLAB
    checkoutWithin: 5m
