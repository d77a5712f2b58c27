# berth provider flexlm --config flexlm.yaml
program: /opt/flexlm/bin/lmutil
clients:
  - name: cluster-a
    tokenFile: /etc/berth/cluster-a.token
features:
  - name: matlab
    server: 27000@lic1.example.com
    feature: MATLAB
    checkoutWithin: 5m
