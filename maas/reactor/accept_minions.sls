{#- A reactor for `salt/auth`. Anyone can choose the id and the key, so both pass through `json`. #}
{%- if data.get("act") in ("pend", "denied") and data.get("id") is string and data.get("pub") is string %}
accept a minion that MAAS vouches for:
  runner.maasng.accept_minions:
    - args:
        - id: {{ data["id"] | json }}
        - pub: {{ data["pub"] | json }}
{%- endif %}
