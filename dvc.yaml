# Sizes, models and trials are in params.yaml.
# DVC deletes a stage's outputs before running it, so mlflow.db and mlruns/ must never be among them.
vars:
  # The checkout's own environment, if it has one, need not be activated.
  - forewarn: env PATH=".venv/bin:$PATH" forewarn

stages:
  simulate_cmod_sim:
    cmd: >-
      ${forewarn} simulate cmod_sim
      dataset.shots=${cmod_sim.shots}
    deps: [conf/dataset/cmod_sim.yaml, src/forewarn/simulate]
    outs:
      - data/cmod_sim-shots${cmod_sim.shots}.parquet

  train_cmod_sim:
    matrix:
      model: ${cmod_sim.models}
    cmd: >-
      ${forewarn} train dataset=cmod_sim model=${item.model} tune.trials=${trials}
      dataset.shots=${cmod_sim.shots}
      metrics_file=metrics/cmod_sim/${item.model}.json ${cmod_sim.overrides}
    deps: ["data/cmod_sim-shots${cmod_sim.shots}.parquet",
      "conf/model/${item.model}.yaml",
      conf/dataset, conf/metric, conf/model/base, conf/protocol, conf/signals, conf/split,
      conf/train.yaml, src/forewarn]
    metrics:
      - metrics/cmod_sim/${item.model}.json: {cache: false}

  simulate_d3d_sim:
    cmd: >-
      ${forewarn} simulate d3d_sim
      dataset.shots=${d3d_sim.shots}
    deps: [conf/dataset/d3d_sim.yaml, src/forewarn/simulate]
    outs:
      - data/d3d_sim-shots${d3d_sim.shots}.parquet

  train_d3d_sim:
    matrix:
      model: ${d3d_sim.models}
    cmd: >-
      ${forewarn} train dataset=d3d_sim model=${item.model} tune.trials=${trials}
      dataset.shots=${d3d_sim.shots}
      metrics_file=metrics/d3d_sim/${item.model}.json ${d3d_sim.overrides}
    deps: ["data/d3d_sim-shots${d3d_sim.shots}.parquet",
      "conf/model/${item.model}.yaml",
      conf/dataset, conf/metric, conf/model/base, conf/protocol, conf/signals, conf/split,
      conf/train.yaml, src/forewarn]
    metrics:
      - metrics/d3d_sim/${item.model}.json: {cache: false}

  simulate_aps_sim:
    cmd: >-
      ${forewarn} simulate aps_sim
      dataset.sectors=${aps_sim.sectors} dataset.minutes=${aps_sim.minutes}
    deps: [conf/dataset/aps_sim.yaml, src/forewarn/simulate]
    outs:
      - data/aps_sim-sectors${aps_sim.sectors}-minutes${aps_sim.minutes}

  train_aps_sim:
    matrix:
      model: ${aps_sim.models}
    cmd: >-
      ${forewarn} train dataset=aps_sim model=${item.model} tune.trials=${trials}
      dataset.sectors=${aps_sim.sectors} dataset.minutes=${aps_sim.minutes}
      metrics_file=metrics/aps_sim/${item.model}.json ${aps_sim.overrides}
    deps: ["data/aps_sim-sectors${aps_sim.sectors}-minutes${aps_sim.minutes}",
      "conf/model/${item.model}.yaml",
      conf/dataset, conf/metric, conf/model/base, conf/protocol, conf/signals, conf/split,
      conf/train.yaml, src/forewarn]
    metrics:
      - metrics/aps_sim/${item.model}.json: {cache: false}
