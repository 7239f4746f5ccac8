{#- Restarts a service across an Octavia pool, one minion at a time. Each member is named after its minion.

    salt-run state.orchestrate rolling_restart pillar='{rolling_restart: {pool: app, service: nginx}}'

    The master talks to Octavia, with the `octavia` settings in its own config.
    docs/octavia-drain.md describes the other keys. #}

{%- set job = pillar.get("rolling_restart") or {} %}
{%- set parent_keys = ["pool", "loadbalancer", "profile"] %}
{%- set drain_keys = parent_keys + ["min_healthy", "grace"] %}
{%- set restore_keys = parent_keys + ["steady", "timeout"] %}
{%- set unknown = job | reject("in", drain_keys + restore_keys + ["service", "minions"]) | list %}

{%- macro refuse(why) %}
rolling restart:
  test.fail_without_changes:
    - name: rolling_restart
    - comment: {{ why | json }}
{%- endmacro %}

{%- macro given(keys) %}
{%- for key in keys if key in job %}
    - {{ key }}: {{ job[key] | json }}
{%- endfor %}
{%- endmacro %}

{%- if unknown %}
{{ refuse("`rolling_restart` has the unknown key `%s`" % unknown[0]) }}
{%- elif not (job.get("pool") and job.get("service")) %}
{{ refuse("the pillar's `rolling_restart` takes `pool` and `service`") }}
{%- else %}

{%- set members = salt["octavia.list_members"](
      pool=job.pool, loadbalancer=job.get("loadbalancer"), profile=job.get("profile")
    ) | map(attribute="name") | sort %}
{%- set chosen = job.get("minions", members) or [] %}
{%- set minions = (chosen if chosen is iterable and chosen is not string else (chosen | string).split(","))
      | map("string") | map("trim") | list %}
{%- set strangers = minions | reject("in", members) | list %}

{%- if not minions %}
{{ refuse("the pool, or `minions`, is empty") }}
{%- elif "" in minions %}
{{ refuse("a member has no name: name it after its minion, or list the others in `minions`") }}
{%- elif strangers %}
{{ refuse("the pool has no member `%s`" % strangers[0]) }}
{%- else %}

{#- Requisites are globs, so the IDs hold numbers and not names. #}
{%- for minion in minions %}

ping {{ loop.index }}:
  salt.function:
    - name: test.ping
    - tgt: {{ [minion] | json }}
    - tgt_type: list
    - expect_minions: true
    - failhard: true
{%- endfor %}

{%- for minion in minions %}

drain {{ loop.index }}:
  octavia.member_drained:
    - name: {{ minion | json }}
    {{- given(drain_keys) }}
    - failhard: true
    - require:
      - {{ "salt: ping *" if loop.first else "octavia: restore %d" % loop.index0 }}

restart {{ loop.index }}:
  salt.function:
    - name: service.restart
    - tgt: {{ [minion] | json }}
    - tgt_type: list
    - expect_minions: true
    - kwarg: {{ {"name": job.service | string} | json }}
    - failhard: true
    - require:
      - octavia: drain {{ loop.index }}

restore {{ loop.index }}:
  octavia.member_restored:
    - name: {{ minion | json }}
    {{- given(restore_keys) }}
    - failhard: true
    - require:
      - salt: restart {{ loop.index }}
{%- endfor %}

{%- endif %}
{%- endif %}
