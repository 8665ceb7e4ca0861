# Every key and setting is described in docs/config.md.
# Settings resolve as: defaults < a study's < an experiment's < its grid < override.

study: demo # demo, laptop, paper, or one of your own
data_root: null # a folder of <dataset>/ folders; what is not there is downloaded
defaults: {}
override: {} # on the command line: --config override="{epochs: 2, T: 4}"

studies:
  demo:
    description: >-
      A few seconds of training for each network, on generated images. It shows the pipeline at work, and says
      little about real data.
    settings: {dataset: shapes, width: 8, epochs: 5, lr: 0.01, balance: 0.3}
    experiments:
      sfcnn:
        grid: {model: [sfcnn, unet]}
      ablation:
        vary: {T: [2, 4], upsample: [transposed], surrogate: [sigmoid]}
      fully_spiking:
        settings: {T: 4}
        grid: {model: [spiking_unet, relu_unet]}
      leaf:
        settings: &drawn_leaves
          {dataset: leaves, model: deep_snn, T: 16, threshold: 2, gain: 1.5, batch_size: 32, epochs: 4,
           val_fraction: 0.1765, test_fraction: 0.15, resample: true, balance: 0, rotation: 15}
        vary: {encoder: [threshold], model: [simple_cnn]}
      leaf_naive_split:
        settings: {<<: *drawn_leaves, model: simple_cnn, split: file}
    spike_timing: # MPSLR, a reconstruction; see docs/mpslr.md
      example: {kind: example}
      sweep: {kind: sweep, vary: {duration: [200, 600, 1000]}, seeds: 5, tuning_seeds: 0, epochs: 300}
      ablation: {kind: ablation, seeds: 5, epochs: 300}
      sensitivity: {kind: sensitivity, seeds: 3, epochs: 200}
      tables: {kind: classification, tables: [bundled_iris, bundled_wine], rules: [mpslr, psd], repeats: 1}

  laptop:
    description: Real images, with narrow networks and short schedules that fit a laptop's CPU.
    settings: {zoom: 1.2, jitter: 0.2}
    experiments:
      # Vessels are thin, so these train on small patches of shrunken images, and are scored at native size.
      chase_sfcnn:
        settings: &vessels
          {dataset: chase_db1, size: 500, crop: 64, rotation: 180, loss: ce_dice, lr: 0.008,
           optimizer: muon, width: 16, epochs: 4, samples_per_epoch: 5000}
        grid: {model: [sfcnn, unet]}
      chase_ablation:
        settings: {<<: *vessels, width: 8, epochs: 2, samples_per_epoch: 1200}
        grid: {seed: [0, 1, 2]}
        vary: {T: [2, 4, 8], upsample: [transposed], surrogate: [sigmoid], model: [unet]}
      # From scratch on a few hundred photos, no network learns much.
      voc_sfcnn:
        settings: &photos
          {dataset: voc2012, size: 96, stretch: true, balance: 0.4, lr: 0.004, width: 8, epochs: 12, samples_per_epoch: 450}
        grid: {model: [sfcnn, unet]}
      coco_sfcnn:
        settings: {<<: *photos, dataset: coco2017, coco_classes: voc, limit: 500, epochs: 4}
        grid: {model: [sfcnn, unet]}
      chase_spiking:
        settings: &long {<<: *vessels, size: 700, T: 4, epochs: 3, samples_per_epoch: 18000}
        grid: {model: [spiking_unet], energy_weight: [0.25]}
      chase_twin:
        settings: {<<: *long, model: relu_unet}
      # A large dense twin flatters any spiking network. These are the rivals that it has to beat.
      chase_frugal_anns:
        settings: {<<: *long, model: relu_unet}
        grid: {width: [4, 8], energy_weight: [0.25]}
      voc_twin:
        settings: &pretrained
          {dataset: voc2012, model: relu_resnet, size: 256, crop: 192, zoom: 1.4, balance: 0.3, lr: 0.004,
           encoder_lr: 0.02, epochs: 2, samples_per_epoch: 3200}
      voc_spiking: # in one epoch, since 52 validation photos cannot tell a half-trained network from a finished one
        settings:
          {<<: *pretrained, T: 8, lr: 0.0025, encoder_lr: 0.075, distil: 12, epochs: 1, samples_per_epoch: 6400}
        grid: {model: [spiking_resnet], energy_weight: [6.5]}
      leaf_best:
        settings: &leaves
          {dataset: plantvillage, size: 64, stretch: true, val_fraction: 0.1765, test_fraction: 0.15, zoom: 1,
           jitter: 0, width: 32, T: 4, optimizer: muon, lr: 0.01, batch_size: 128, weight_decay: 0.05, smoothing: 0.1,
           epochs: 11}
        grid: {model: [spiking_cnn], energy_weight: [0.02]}
      leaf_best_twin:
        settings: {<<: *leaves, model: relu_cnn}
      leaf_paper:
        settings: &leaf_paper
          {<<: *leaves, resample: true, rotation: 15, T: 64, gain: 1.5, gate: 0.9, optimizer: adam, batch_size: 64,
           weight_decay: 0.02, patience: 5, epochs: 6, samples_per_epoch: 50000, val_limit: 800}
        grid: {model: [deep_snn, deep_ann]}
        search: &short_search
          over: {lr: [0.004, 0.012], dropout: [0, 0.2], threshold: [2, 3]}
          folds: 2
          settings: {epochs: 1, samples_per_epoch: 8000, val_limit: 300}
      leaf_baselines: # without batch norm, they need lower rates
        settings: *leaf_paper
        grid: {model: [simple_cnn, simple_fcnn]}
        search: {<<: *short_search, over: {lr: [0.0005, 0.002], dropout: [0, 0.2]}}
      leaf_ablation:
        settings: &short_leaves
          {<<: *leaf_paper, model: deep_snn, limit: 4000, width: 16, T: 32, threshold: 2, gate: 1, lr: 0.012,
           epochs: 2, samples_per_epoch: 16000}
        grid: {seed: [0, 1, 2]}
        vary: {encoder: [threshold], gate: [0.9], gain: [0.75]}
      leaf_ablation_baselines:
        settings: {<<: *short_leaves, lr: 0.002}
        grid: {model: [simple_cnn, simple_fcnn], seed: [0, 1, 2]}
      leaf_leak: # a `limit` would thin out the copies that leak
        settings: {<<: *short_leaves, dataset: plantvillage_kaggle, limit: null, samples_per_epoch: 8000}
        grid: {split: [group, file], seed: [0, 1, 2]}
    spike_timing:
      example: {kind: example}
      sweep:
        kind: sweep
        vary:
          duration: [200, 600, 1000, 2000, 3000] # ms
          input_rate: [2, 5, 10, 20, 40] # Hz
          output_rate: [20, 50, 100, 150] # Hz
      ablation: {kind: ablation, vary: {duration: [600, 2000]}}
      sensitivity: {kind: sensitivity}
      tables: {kind: classification, repeats: 3}

  paper:
    description: The papers' experiments at their published scale.
    settings: {size: 384, stretch: true, width: 64, epochs: 300, batch_size: 8, threads: 8}
    experiments:
      table_3:
        settings: &published {dataset: voc2012, lr: 5.0e-4, warmup: 0, loss: bce, norm: none, flip: false}
        grid: {dataset: [voc2012, coco2017, cityscapes]}
        vary: &ablation {T: [4], upsample: [transposed], surrogate: [sigmoid]}
      # The paper augments DRIVE alone, by rotating and cropping.
      table_3_drive:
        settings: &published_drive {<<: *published, dataset: drive, rotation: 180, zoom: 1.25}
        vary: *ablation
      time_steps:
        settings: *published
        grid: {T: [2, 8]}
      table_4:
        settings: *published
        grid: {dataset: [voc2012, coco2017, cityscapes], model: [sfcnn, unet]}
      table_4_drive:
        settings: *published_drive
        grid: {model: [sfcnn, unet]}
      five_seeds:
        settings: *published
        grid: {model: [sfcnn, unet], seed: [0, 1, 2, 3, 4]}
      leaf:
        settings: &published_leaves
          {dataset: plantvillage_kaggle, model: deep_snn, size: 64, batch_size: 64, val_fraction: 0.1765,
           test_fraction: 0.15, resample: true, rotation: 15, epochs: 30, patience: 5, T: 64, gain: 1.5, gate: 0.9}
        grid: &ten_runs {seed: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]}
        vary: {model: [deep_ann, simple_cnn, simple_fcnn], gate: [1], split: [file]}
        search: &published_search
          over: {lr: [0.0005, 0.002, 0.008], batch_size: [32, 64], dropout: [0, 0.3], threshold: [1.5, 3]}
          settings: {epochs: 5, val_limit: 3000}
      leaf_vanilla:
        settings: {<<: *published_leaves, encoder: threshold, gate: 1}
        grid: *ten_runs
        search: *published_search
      leaf_sgd:
        settings: {<<: *published_leaves, optimizer: sgd}
        grid: {<<: *ten_runs, model: [deep_snn, simple_cnn, simple_fcnn]}
        search:
          <<: *published_search
          over: {lr: [0.01, 0.03, 0.1], batch_size: [32, 64], dropout: [0, 0.3], threshold: [1.5, 3]}
      # Not in the papers, and not tuned at this scale.
      spiking_unet:
        settings:
          {size: null, stretch: false, crop: 128, rotation: 180, zoom: 1.2, jitter: 0.2, loss: ce_dice,
           optimizer: muon, width: 32, T: 4, epochs: 60, samples_per_epoch: 8000, batch_size: 16, lr: 0.004}
        grid: {dataset: [chase_db1, drive], model: [spiking_unet, relu_unet], energy_weight: [0, 0.1], seed: [0, 1, 2]}
      spiking_resnet:
        settings:
          {dataset: voc2012, size: 512, stretch: false, crop: 384, zoom: 1.5, jitter: 0.2, balance: 0.2, T: 8,
           epochs: 100, batch_size: 16, lr: 0.0025, encoder_lr: 0.05, distil: 12}
        grid: {model: [spiking_resnet, relu_resnet], backbone: [resnet18, resnet50], energy_weight: [0, 6]}
      spiking_cnn:
        settings:
          {dataset: plantvillage, size: 64, val_fraction: 0.1765, test_fraction: 0.15, batch_size: 64, T: 4,
           optimizer: muon, epochs: 60, lr: 0.006, weight_decay: 0.05, smoothing: 0.1, rotation: 15}
        grid: {model: [spiking_cnn, relu_cnn], energy_weight: [0, 0.1], seed: [0, 1, 2]}
    spike_timing:
      example: {kind: example}
      sweep:
        kind: sweep
        seeds: 30
        tuning_seeds: 8
        tuning_epochs: 1000
        vary:
          duration: [200, 400, 600, 1000, 1500, 2000, 2500, 3000]
          input_rate: [2, 5, 10, 20, 40]
          output_rate: [10, 20, 50, 100, 150]
      capacity: {kind: sweep, rules: [mpslr, mpslr_paper], seeds: 30, duration: 3000, vary: {tau: [4, 5, 7]}}
      ablation: {kind: ablation, seeds: 30, vary: {duration: [600, 2000, 3000]}}
      sensitivity: {kind: sensitivity, seeds: 30}
      tables: {kind: classification, repeats: 10}
