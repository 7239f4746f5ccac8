# What `octavia.export` wrote at efbef5f.
octavia:
  loadbalancers:
    site:
      vip_subnet: apps
      vip_address: 10.0.0.2
      provider: amphora
      tags: [salt]
      pools:
        app:
          protocol: HTTP
          lb_algorithm: LEAST_CONNECTIONS
          session_persistence: {type: APP_COOKIE, cookie_name: sid}
          members:
            app1: {address: 10.30.0.31, protocol_port: 8080}
            app2: {weight: 5, address: 10.30.0.32, protocol_port: 8080}
          healthmonitor: {type: HTTP, delay: 5, timeout: 3, max_retries: 3, url_path: /health}
        static:
          protocol: HTTP
          lb_algorithm: ROUND_ROBIN
          members:
            files: {address: 10.30.0.40, protocol_port: 80}
      listeners:
        http:
          protocol: HTTP
          protocol_port: 80
          default_pool: app
          allowed_cidrs: [192.0.2.0/24, 198.51.100.0/24]
          l7policies:
            static:
              position: 1
              action: REDIRECT_TO_POOL
              redirect_pool: static
              rules:
              - {type: PATH, compare_type: STARTS_WITH, value: /static/}
