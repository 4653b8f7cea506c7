package app

import (
	"io/fs"

	"github.com/busbar-energy/busbar/connectors/catalogue"
	"github.com/busbar-energy/busbar/connectors/invoker"
	"github.com/busbar-energy/busbar/connectors/region/datadis"
	"github.com/busbar-energy/busbar/connectors/region/enedis"
	"github.com/busbar-energy/busbar/connectors/region/energinet"
	"github.com/busbar-energy/busbar/connectors/region/foobar"
	"github.com/busbar-energy/busbar/connectors/region/greenbutton"
	"github.com/busbar-energy/busbar/domain/permission"
)

// regionsFor lists the regions, one on each line.
func regionsFor(sandbox bool) regionList {
	all := regionList{
		region(greenbutton.New),
		region(enedis.New, enedis.Definition),
		region(energinet.New, energinet.Definition),
		region(datadis.New, datadis.Definition),
	}
	if sandbox {
		all = append(all, region(foobar.New, foobar.Definition))
	}
	return all
}

type wiredRegion struct {
	connect     func(*invoker.Invoker) permission.Region
	definitions []fs.FS
}

// region pairs a region's constructor with its provider's definition, unless the catalogue has that.
func region[R permission.Region](connect func(*invoker.Invoker) R, definitions ...fs.FS) wiredRegion {
	return wiredRegion{func(inv *invoker.Invoker) permission.Region { return connect(inv) }, definitions}
}

type regionList []wiredRegion

// definitions returns all built-in providers: the catalogue's and the regions'.
func (l regionList) definitions() []fs.FS {
	all := []fs.FS{catalogue.Files}
	for _, r := range l {
		all = append(all, r.definitions...)
	}
	return all
}

func (l regionList) connect(inv *invoker.Invoker) (all []permission.Region) {
	for _, r := range l {
		all = append(all, r.connect(inv))
	}
	return all
}
