donateacry-corpus:
  repository: gveres/donateacry-corpus
  commit: 6baf5aca0460964ad072653585837f968a87c2af
  digest: "b1df108d5126f632"
  credit: >-
    The Donate-a-cry campaign's uploads, with reasons given by the parents and a list of real cries
    curated by A. N. Rizal, J. Jan, L. Dürlich and S. Chen (KTH). ODbL 1.0, contents DbCL 1.0

cry-intervals:
  repository: PeterIsDanning/Infant-Cry-Detection-by-CRSTC
  commit: 0bc0d368094739f8b1a7381bd7d2ae4c18d7ec7e
  digest: "4fd208b0573d56ce"
  credit: >-
    That project's cry intervals for the 457 curated clips. MIT

esc10:
  repository: karolpiczak/ESC-10
  commit: 553c8f1743b9dba6b282e1323c3ca8fa76923448
  digest: "e7bbf61eb5d7d54d"
  credit: >-
    K. J. Piczak's ESC-10, folds 1 to 3, without the cries and two clips from Sampling+ sources. CC
    BY 3.0

speech:
  repository: jimbozhang/speechocean762
  commit: 613968e3b0b789fc33936fb5eba1973176ba7d11
  digest: "21bea5b3ccb1c19a"
  by_file: true
  credit: >-
    speechocean762, one utterance each of 85 training speakers. Free for commercial and
    non-commercial use

speech-all:
  repository: jimbozhang/speechocean762
  commit: 613968e3b0b789fc33936fb5eba1973176ba7d11
  digest: "cdbd11fa123fd2e6"
  collection: speech
  credit: >-
    speechocean762's 125 training speakers, aged 6 to 37. Free for commercial and non-commercial use

household:
  repository: Tonejs/audio
  commit: efd8296360f9526e379bfbe5c1698ff54d6a1d34
  digest: "b1e9be1fd1d18197"
  credit: >-
    252 sounds of the Berklee sample library. CC BY 3.0

household-all:
  repository: Tonejs/audio
  commit: efd8296360f9526e379bfbe5c1698ff54d6a1d34
  digest: "0793a135c84e9ec2"
  collection: household
  credit: >-
    The 2,397 sounds of the OLPC Berklee sample library. CC BY 3.0

animals:
  repository: AntumMT/mod-sounds
  commit: a002ea8e3b254081101ebe5372bdfe4e473dce48
  digest: "a3ef27cfb8fcb696"
  credit: >-
    56 calls, creaks and whistles. CC0 or CC BY, with each file's author in its sources.md

music:
  repository: librosa/data
  commit: 450cdd8a002c98e7bdbfebb309fc1ed024001f77
  digest: "1406edf11ab5ce43"
  by_file: true
  credit: >-
    Pieces by Kevin MacLeod, Karissa Hobbs and Mihai Sorohan (CC BY 3.0), and by the US Army Strings
    (public domain)

macleod:
  repository: cjthomas-opensource/mcmusic-kevin-macleod
  commit: 22cb68a5d78e2814ce3409768f79229fc24dda67
  digest: "2c093b653b5ecdb7"
  credit: >-
    20 pieces by Kevin MacLeod. CC BY 3.0

tabletop:
  repository: drwhut/tabletop-club
  commit: 32eabb6a10c096e00ce7f27c3205358fe59f58cf
  digest: "e068050f263f5c28"
  by_file: true
  credit: >-
    12 pieces by Kevin MacLeod. CC BY 4.0

helland:
  repository: tannerhelland/free-music
  commit: f6bfe16f49feab2181075ab86b13b24740592aa6
  digest: "808f8d092420aa42"
  by_file: true
  credit: >-
    Pieces by Tanner Helland. CC BY 4.0

superpowers:
  repository: sparklinlabs/superpowers-asset-packs
  commit: e8674a03ab4456802f71f848c4df79eccca23f7a
  digest: "70518ed5e65cf0da"
  credit: >-
    Game music from the Superpowers asset packs. CC0

emogator:
  repository: fredbuhl/EmoGator
  commit: 51eeca515a95f168ab73391cd9e7c975ab964429
  digest: "bbf2b2820f35842d"
  credit: >-
    F. W. Buhl's EmoGator, the laughs, sobs, shouts and murmurs of 357 adults. Apache-2.0

commands:
  repository: Picovoice/speech-to-intent-benchmark
  commit: 47b1ca63afe4f08cb83e1f70fec16764879bd130
  digest: "0afe3d40f426011a"
  credit: >-
    Picovoice's 619 spoken commands. Apache-2.0

vowels:
  repository: sfzinstruments/legato_vocal_tutorial
  commit: fac6461ee4c7f498b23246eced644616fa58d2ec
  digest: "5d06726a84fd2111"
  credit: >-
    Sung vowels. CC0

erhu:
  repository: sfzinstruments/aliexpress-erhu
  commit: 6615047b2fd06126877483e97b8bb4af9d00b080
  digest: "493741a2ad2ef1eb"
  credit: >-
    Bowed notes. CC0

merry-orks:
  repository: sfzinstruments/karoryfer.272-merry-orks
  commit: a437e2c02014e02710a104a6692193eab8672d0a
  digest: "52ee40f054cac614"
  credit: >-
    Growls and shouts by Karoryfer Samples. CC0

openclonk:
  repository: openclonk/openclonk
  commit: db975b4a887883f4413d1ce3181f303d83ee0ab5
  digest: "7f700195d7d80607"
  by_file: true
  collection: game-voices
  credit: >-
    Screams and laughs of a game's characters

cdogs:
  repository: cxong/cdogs-sdl
  commit: bb7e16ce765610d705f7c3e190ddcd4a81f3b371
  digest: "2486599c2d65e9cc"
  by_file: true
  collection: game-voices
  credit: >-
    Screams and dogs

cdda:
  repository: Fris0uman/CDDA-Soundpacks
  commit: 88586bb600eae4b053a8928bddbd5371d0b1ecc6
  digest: "5f6d919c0981ca4a"
  by_file: true
  collection: game-voices
  credit: >-
    Screams and mumbling

soundmonster:
  repository: jonjonsson/SoundMonster
  commit: 7e07f0580aa5e40e7205b6be378787854a61f4e7
  digest: "d59dcbfe2223b20a"
  by_file: true
  collection: game-voices
  credit: >-
    Screams, laughs and exclamations

voxelibre:
  repository: VoxeLibre/VoxeLibre
  commit: 26455efb810bfba20a5937bdd9b07cf48cc63825
  digest: "abb64b7aeed9c263"
  by_file: true
  collection: game-voices
  credit: >-
    Cats and other animals

freedoom:
  repository: freedoom/freedoom
  commit: d14dbbee3b6fbfb2c11cdb65eb61216e86d4ee85
  digest: "f225ddbd7c4f0a39"
  by_file: true
  collection: game-voices
  credit: >-
    Screams

rooms:
  repository: itsmusician/IR-Library
  commit: 07cbb6f8779a4a448d02355c355f0cef8916b78d
  digest: "96740db38c9f3ac0"
  by_file: true
  credit: >-
    Impulse responses of rooms in eight homes, used only for measuring
