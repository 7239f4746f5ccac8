# By key, the `value` that is stored beside the time `at`.
names: {domain: maas, networks: {10.30.0.0/24: {db.maas: [10.30.0.20]}}}
nodes-d8f8fa9f2b31abb95f8d11852d86e050: {node1.maas: [10.30.0.11]}
